/* What the parts of the reader share. */
#ifndef SM_FGB_INPUT_H
#define SM_FGB_INPUT_H

#include "base/flatbuffer.h"
#include "fgb/layout.h"
#include "fgb/tree.h"
#include "io/stream.h"
#include "model/arc_growth.h"
#include "model/reader.h"

typedef struct {
    sm_reader base;
    sm_stream *stream;
    bool is_plain; /* It is read by position, and not through the stream. */

    /* From the header. */
    uint8_t *types; /* An sm_fgb_type for each column. */
    size_t column_count;
    uint32_t code; /* WKB's. Its kind is 0 if each feature names its own. */
    uint64_t features, fanout;

    sm_buffer ahead; /* Bytes that have been read, from `ahead_at` in the file. */
    uint64_t ahead_at, position, features_at, claimed;
    sm_fgb_tree tree;
    uint64_t announced_from; /* The first of the leaves whose features a remote file was last told of. */
    sm_arc_growth growth;
    bool uses_tree, is_verifying, is_finished;
} sm_fgb_input;

typedef struct {
    size_t start, size; /* In the piece's bytes. */
    uint64_t record;
    sm_box indexed; /* If the tree is being checked. */
} sm_fgb_item;

typedef struct {
    sm_piece base;
    sm_buffer bytes, items;
    uint64_t passed; /* Features that the tree ruled out. */
    size_t growth;   /* About how many bytes its curves add as they become lines. */
    sm_buffer values, scratch;
} sm_fgb_piece;

sm_status sm_fgb_read_header(sm_fgb_input *input, sm_span bytes, sm_error *error);

/* Fills `values` with each column's bytes, where a NULL `data` is null. Returns what is wrong, or NULL. */
const char *sm_fgb_split_properties(const sm_fgb_input *input, const sm_flat_table *feature, sm_span *values);

/* Appends WKB, which may still be of a curve or a surface. Returns what is wrong, or NULL. */
const char *sm_fgb_read_geometry(const sm_flat_table *geometry, uint32_t code, sm_buffer *into,
                                 bool *is_plain);

sm_status sm_fgb_decode(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);

#endif
