/* A few thousand rows as columns, small enough to stay in cache, in buffers that are reused.
 * The layout is Arrow's, except that validity and booleans take a byte each instead of a bit. */
#ifndef SM_MODEL_BATCH_H
#define SM_MODEL_BATCH_H

#include "model/counts.h"
#include "model/schema.h"
#include "model/wkb.h"

/* Offsets and Parquet's page sizes are 32-bit. */
#define SM_MAX_VALUE_BYTES ((size_t)2000 * SM_MIB)

typedef struct {
    size_t width;      /* sm_type_width. */
    uint8_t *valid;    /* 1, or 0 for a null. */
    uint8_t *values;   /* Fixed width: one per row, aligned. A null's is unspecified. */
    uint32_t *offsets; /* Varying width: row i is bytes[offsets[i]..offsets[i + 1]). A null is empty. */
    sm_buffer bytes;
} sm_column;

/* A row that is passed is counted elsewhere, or not at all. */
typedef enum {
    SM_ROW_KEPT,
    SM_ROW_DELETED,
    SM_ROW_FILTERED,
    SM_ROW_REJECTED,
    SM_ROW_INCOMPLETE,
    SM_ROW_PASSED
} sm_row_fate;

/* Signs that the schema was too narrow, which the job gathers before it starts again. */
typedef struct {
    sm_schema fields;        /* By name, the type that each needs at least. */
    bool measures;           /* A real M turned up. */
    uint32_t geometry_types; /* All that a full scan saw, or in a batch those left unread; else 0. */
    const char
        *input; /* In a batch: where it is from. Merging keeps that as the `detail` of a field that widens. */
} sm_widenings;

sm_status sm_widenings_merge(sm_widenings *widenings, const sm_widenings *more, sm_error *error);

typedef struct sm_batch {
    sm_job *job;
    const sm_schema *schema;
    size_t rows, capacity;
    sm_column *columns; /* One for each of the schema's fields, and then any that it no longer lists. */
    size_t column_count;
    sm_column geometry; /* Unused unless the schema has one. */

    /* By row. The reader sets `records`, and `fates` for the rows it drops. */
    uint64_t *records; /* For messages: the record, or the line if `records_are_lines`. From 1. */
    uint8_t *fates;    /* An sm_row_fate. Writers see only kept rows. */
    sm_box *boxes;     /* Set by sm_batch_compute_bounds. Empty for a null or empty geometry. */
    bool has_bounds;   /* `boxes` are up to date. A reader that sets them says so. */
    bool records_are_lines;
    bool has_arc_tolerance; /* sm_curves_begin has worked it out. */
    double arc_tolerance;
    struct sm_batch *rest; /* Where a stage may leave the last rows for later, if the first grow too much. */

    sm_counts counts;  /* Readers add their repairs. */
    sm_buffer rejects; /* CSV lines: the record and the cause. */
    sm_widenings widenings;
    sm_error misfit;          /* What first added to `widenings`, with a status of SM_OK while nothing has. */
    sm_error fault;           /* Likewise, the first bad row, where --limit may stop short of it. */
    sm_error notice;          /* Likewise, a warning that a worker cannot give itself. */
    sm_checkpoint checkpoint; /* Of the first row. */
    sm_buffer arena;          /* Backs all that has a fixed size per row. */
} sm_batch;

/* `schema` must outlive the batch. Free the batch whatever the result; a zeroed one may be freed. */
sm_status sm_batch_init(sm_batch *batch, sm_job *job, const sm_schema *schema, sm_error *error);
void sm_batch_free(sm_batch *batch);

/* Empties the batch, and lets go of buffers that one huge feature swelled. */
void sm_batch_clear(sm_batch *batch);

/* Bytes of `arena` per row: readers of wide tables count it when they size a piece. */
size_t sm_batch_row_cost(const sm_schema *schema);

/* Sets `rows`. Existing rows stay, though the arrays may move; new ones are kept, and otherwise unset.
 * The filler then sets every row of every column, in order where the width varies. */
sm_status sm_batch_resize(sm_batch *batch, size_t rows, sm_error *error);

/* Whether it keeps the rules of its columns, of UTF-8 and of WKB. This is slow, and only for asserts. */
bool sm_batch_is_sound(const sm_batch *batch);

/* Fails if any append to the batch's buffers did. */
sm_status sm_batch_status(const sm_batch *batch, sm_error *error);

static inline sm_span sm_column_get(const sm_column *column, size_t row)
{
    if (column->width)
        return (sm_span){ column->values + row * column->width, column->width };
    return (sm_span){ column->bytes.data + column->offsets[row],
                      column->offsets[row + 1] - column->offsets[row] };
}

/* Varying width: makes `row` whatever was appended to `bytes` since the row before. */
static inline void sm_column_end_value(sm_column *column, size_t row)
{
    column->valid[row] = 1;
    column->offsets[row + 1] = (uint32_t)column->bytes.size;
}

/* Also drops any bytes that were appended for `row`. */
static inline void sm_column_set_null(sm_column *column, size_t row)
{
    column->valid[row] = 0;
    if (!column->width)
        column->bytes.size = column->offsets[row + 1] = column->offsets[row];
}

/* For the rows from `first` up to `end`, for which nothing was appended. */
static inline void sm_column_set_nulls(sm_column *column, size_t first, size_t end)
{
    memset(column->valid + first, 0, end - first);
    for (size_t row = first; !column->width && row < end; row++)
        column->offsets[row + 1] = (uint32_t)column->bytes.size;
}

/* `value` is as sm_column_get gives it. */
static inline void sm_column_set(sm_column *column, size_t row, sm_span value)
{
    if (column->width) {
        column->valid[row] = 1;
        memcpy(column->values + row * column->width, value.data, column->width);
    } else {
        sm_buffer_append(&column->bytes, value.data, value.size);
        sm_column_end_value(column, row);
    }
}

/* Makes null the values of a text column that equal `text`. */
void sm_column_null_text(sm_column *column, size_t rows, sm_span text);

/* Gives the error the row's record or line. */
void sm_batch_locate(const sm_batch *batch, size_t row, sm_error *error);

/* The following do nothing for a row that is already dropped. Its columns must be set all the same. */

/* A bad row. Under --on-error skip it is dropped and listed, and the result is SM_OK. */
sm_status sm_batch_reject(sm_batch *batch, size_t row, sm_error *error, const char *format, ...) SM_PRINTF(4);

/* A row of which the input has only a part. It is dropped and listed whatever --on-error says. */
sm_status sm_batch_leave_incomplete(sm_batch *batch, size_t row, sm_error *error, const char *format, ...)
    SM_PRINTF(4);

/* `text`, which needs at least type `needed`, does not fit `field`: widens the column, or rejects the
 * row if the type is pinned. The caller stores a null and goes on. */
sm_status sm_batch_misfit(sm_batch *batch, size_t row, const sm_field *field, sm_type needed, sm_span text,
                          sm_error *error);

/* The row has a value of type `needed` for a column that the schema lacks. */
sm_status sm_batch_want_field(sm_batch *batch, size_t row, sm_span name, sm_type needed, sm_error *error);

/* The row names a time zone, in a column that --column-type made timestamps without one. */
sm_status sm_batch_want_zone(sm_batch *batch, size_t row, const sm_field *field, sm_error *error);

/* The row has a time that is finer than the microseconds to which its column was narrowed. */
sm_status sm_batch_want_nanoseconds(sm_batch *batch, size_t row, const sm_field *field, sm_error *error);

/* The row's text shows these SM_SHOWS_ bits, which another pass may need. */
sm_status sm_batch_note_spelling(sm_batch *batch, size_t row, const sm_field *field, unsigned shown,
                                 sm_error *error);

/* `text` cannot be read until the column's other values have been seen. */
sm_status sm_batch_want_spelling(sm_batch *batch, size_t row, const sm_field *field, sm_span text,
                                 const char *remedy, sm_error *error);

/* The row has a real measure, in a layer that is being read without M. */
void sm_batch_want_measures(sm_batch *batch, size_t row);

/* Counts and removes the rows that are not kept. */
void sm_batch_compact(sm_batch *batch);

/* Computes `boxes`, unless they are up to date. */
void sm_batch_compute_bounds(sm_batch *batch);

/* Adds `count` rows, with their boxes, from `first` on to `extent`. */
void sm_batch_extend(const sm_batch *batch, size_t first, size_t count, sm_extent *extent);

/* The size of those rows' values, uncompressed. */
uint64_t sm_batch_bytes(const sm_batch *batch, size_t first, size_t count);

/* Appends a cell of the --rejects list, quoted, and with an apostrophe before what would start a formula. */
void sm_rejects_put_cell(sm_buffer *into, const char *text);

#endif
