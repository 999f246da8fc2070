/* The first byte picks the options. */
#include "text_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    sm_options options = SM_OPTIONS_INIT;
    options.from = "osm";
    options.where = data[0] & 1 ? "building IS NOT NULL OR osm_id < 3" : NULL;
    options.columns = data[0] & 2 ? "name,osm_version,osm_timestamp" : NULL;
    options.rest_as_map = data[0] & 2 ? "tags" : NULL;
    options.flags = data[0] & 4 ? SM_SKIP_BAD_ROWS : 0;
    options.limit = data[0] & 8 ? 2 : 0;
    read_text(data + 1, size - 1, &options);
    return 0;
}
