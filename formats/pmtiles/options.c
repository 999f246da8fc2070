#include "pmtiles/options.h"

#include <inttypes.h>

#include "base/json.h"

#define DEFAULT_TILE_SIZE (500 * SM_KIB)

uint64_t sm_tile_size(const sm_options *options)
{
    return options->tile_size ? options->tile_size : DEFAULT_TILE_SIZE;
}

void sm_tile_options_write(const sm_options *options, sm_buffer *json)
{
    sm_buffer_format(json, "{\"tile_size\":%" PRIu64 ",\"min_zoom\":%" PRIu32, sm_tile_size(options),
                     options->min_zoom ? *options->min_zoom : 0);
    if (options->max_zoom)
        sm_buffer_format(json, ",\"max_zoom\":%" PRIu32, *options->max_zoom);
    if (options->output_layer) {
        sm_buffer_text(json, ",\"output_layer\":");
        sm_json_append_string(json, sm_span_of(options->output_layer));
    }
    sm_buffer_text(json, "}");
}
