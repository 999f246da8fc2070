/* Rows as the tiler keeps them: in the world's square, which runs from 0 to 1 eastward and southward, and
 * with their attributes encoded. A row gives one of these for each kind of shape that it has. */
#ifndef SM_PMTILES_ROW_H
#define SM_PMTILES_ROW_H

#include "model/batch.h"
#include "pmtiles/shape.h"

/* Its shape and its attributes follow it, and are padded to a multiple of 8 bytes. Each attribute is two
 * varints, the field's index and a size, and then a Value of MVT. */
typedef struct {
    uint64_t id;
    sm_box box;
    float magnitude; /* A line's length, or a polygon's area. */
    uint32_t kind, shape_size, attributes_size;
} sm_tile_row;

static inline sm_span sm_tile_row_shape(const sm_tile_row *row)
{
    return (sm_span){ (const uint8_t *)(row + 1), row->shape_size };
}

static inline sm_span sm_tile_row_attributes(const sm_tile_row *row)
{
    return (sm_span){ (const uint8_t *)(row + 1) + row->shape_size, row->attributes_size };
}

/* Splits the first off a list of rows. NULL at its end. */
static inline const sm_tile_row *sm_tile_row_next(sm_span *rows)
{
    if (!rows->size)
        return NULL;
    const sm_tile_row *row = (const void *)rows->data;
    size_t size = sizeof *row + row->shape_size + ((size_t)row->attributes_size + 7) / 8 * 8;
    *rows = (sm_span){ rows->data + size, rows->size - size };
    return row;
}

/* Likewise for a list of attributes. */
bool sm_tile_attribute_next(sm_span *attributes, size_t *field, sm_span *value);

/* What a layer's rows are like. The sums are whole numbers, so the size of batches cannot change them. */
typedef struct {
    uint64_t rows, rows_without_geometry, rows_beyond_limit;
    uint64_t numbers_as_text;
    uint64_t counts[SM_MVT_KINDS], bytes[SM_MVT_KINDS];
    uint64_t edges;
    int64_t edge_logs, line_logs; /* Sums of the base 2 logarithms of lengths. */
    sm_box box;
} sm_tile_statistics;

#define SM_NO_TILE_STATISTICS ((sm_tile_statistics){ .box = SM_EMPTY_BOX })

void sm_tile_statistics_add(sm_tile_statistics *total, const sm_tile_statistics *more);

/* For one thread at a time. */
typedef struct {
    const sm_schema *schema; /* What is written: the first of each batch's columns. */
    sm_buffer rows;          /* The result. */
    sm_tile_statistics statistics;
    sm_buffer degrees, clipped, scratch, attributes, text;
} sm_tile_row_encoder;

sm_tile_row_encoder sm_tile_row_encoder_on(sm_budget *budget, const sm_schema *schema);
void sm_tile_row_encoder_free(sm_tile_row_encoder *encoder); /* It stays usable. */

/* Replaces the result with `count` rows of a batch in WGS 84, from `first` on, which takes the id `id`. */
sm_status sm_tile_rows_encode(sm_tile_row_encoder *encoder, const sm_batch *batch, size_t first, size_t count,
                              uint64_t id, sm_error *error);

/* "Number", "Boolean" or "String". A number that a double cannot hold is text, and then so is its field. */
const char *sm_tile_field_type(const sm_field *field, bool has_text);

/* Sets `has_text` for each field that holds some in these rows. */
void sm_tile_rows_find_text(sm_span rows, bool *has_text);

/* Back from the world's square to degrees. */
double sm_tile_longitude(double x);
double sm_tile_latitude(double y);

#endif
