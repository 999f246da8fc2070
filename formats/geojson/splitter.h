/* Cuts a stream into features without parsing them. They may stand alone, on lines, after record separators
 * or pretty-printed, or be the items of arrays and FeatureCollections. */
#ifndef SM_GEOJSON_SPLITTER_H
#define SM_GEOJSON_SPLITTER_H

#include "base/buffer.h"
#include "io/stream.h"
#include "model/reader.h"

#define SM_GEOJSON_MAX_FEATURE ((size_t)1024 * SM_MIB)

typedef enum {
    SM_ITEM_FEATURE, /* Or whatever stands in a feature's place. */
    SM_ITEM_CRS,     /* The value of a collection's "crs". Empty if only an earlier collection had one. */
    SM_ITEM_NOTHING, /* Blanks or brackets were passed. */
    SM_ITEM_END
} sm_geojson_item_kind;

typedef struct {
    sm_geojson_item_kind kind;
    size_t start, end;     /* In the splitter's `text`. */
    uint64_t line, number; /* Of a feature, from 1. */
} sm_geojson_item;

typedef enum { SM_AT_TOP, SM_IN_ARRAY, SM_IN_COLLECTION } sm_geojson_nesting;

/* Until the next sm_geojson_split_off, the splitter may be put back to an earlier place. */
typedef struct {
    size_t at;
    uint64_t line, features, lists; /* Lists are the arrays and collections that were entered. */
    sm_geojson_nesting nesting;
    bool by_lines; /* The last feature stood alone on one line, so the next probably does. */
    bool has_crs, had_crs;
} sm_geojson_state;

typedef struct {
    sm_job *job;
    const char *path;
    sm_stream *stream;
    sm_buffer text;
    sm_geojson_state state;
    bool drained;
    sm_error damage; /* Why the stream ended early. It is reported once the sound text is used up. */
} sm_geojson_splitter;

sm_status sm_geojson_splitter_open(sm_geojson_splitter *splitter, sm_job *job, const sm_read_request *request,
                                   sm_error *error);
void sm_geojson_splitter_close(sm_geojson_splitter *splitter);

/* SM_ERROR_DATA means that the input is cut or damaged so that nothing more can be found in it. */
sm_status sm_geojson_split(sm_geojson_splitter *splitter, sm_geojson_item *item, sm_error *error);

/* Moves the text that has been split into the empty `into`, where its items' offsets then apply. */
sm_status sm_geojson_split_off(sm_geojson_splitter *splitter, sm_buffer *into, sm_error *error);

static inline sm_span sm_geojson_item_text(const sm_buffer *text, const sm_geojson_item *item)
{
    return (sm_span){ text->data + item->start, item->end - item->start };
}

#endif
