/* Our column types as a GeoPackage's, and values as SQLite's cells, in both directions. */
#ifndef SM_GPKG_TYPES_H
#define SM_GPKG_TYPES_H

#include "gpkg/cell.h"
#include "model/batch.h"

/* The standards under which our rows of gpkg_metadata are filed. */
#define SM_GPKG_RECORDED_URI "urn:shapemill:recipe"
#define SM_GPKG_TYPE_URI "urn:shapemill:column-type"

const char *sm_gpkg_declared_type(const sm_field *field);

/* SM_TYPE_UNKNOWN if the declaration says nothing, as for a view's computed column. */
sm_type sm_gpkg_type_declared_as(const char *declared);

/* What the declared type cannot say goes in a note, such as "decimal 12 2". False if there is nothing. */
#define SM_GPKG_NOTE_SIZE 32
bool sm_gpkg_write_type_note(const sm_field *field, char note[SM_GPKG_NOTE_SIZE]);

/* Ignores a note that it does not understand. */
void sm_gpkg_apply_type_note(sm_field *field, const char *note);

typedef enum { SM_GPKG_STORED, SM_GPKG_NAN_AS_NULL, SM_GPKG_PAST_PRECISION } sm_gpkg_outcome;

/* Gives the cell of a value that is not null. Its bytes lie in `value`, or else replace those of `text`. */
sm_gpkg_outcome sm_gpkg_cell_of(const sm_field *field, sm_span value, sm_buffer *text, sm_cell *cell);

/* Makes a cell of the column `from` one of the column `to`, with `text` as above. Returns false, and leaves
 * the cell, if that would change its value. */
bool sm_gpkg_convert_cell(const sm_field *from, const sm_field *to, sm_cell *cell, sm_buffer *text);

/* The greatest number of a TINYINT or a SMALLINT, or the greatest length of a TEXT(n) or a BLOB(n); else 0.
 */
uint64_t sm_gpkg_limit_declared_as(const char *declared);
bool sm_gpkg_is_within(const sm_cell *cell, uint64_t limit);

/* Sets a row of the batch's column number `index`. A cell of another type is converted if that loses
 * nothing, and is else a misfit. */
sm_status sm_gpkg_unpack_value(sm_cell cell, sm_batch *batch, size_t index, size_t row, sm_error *error);

/* For text that lies in a buffer, whose slack it reads. */
static inline bool sm_gpkg_is_ascii(sm_span text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (; text.size - at >= sizeof bits; at += sizeof bits)
        bits |= sm_load_u64(text.data + at);
    bits |= sm_load_u64(text.data + at) & ~(UINT64_MAX << 8 * (text.size - at));
    return !(bits & 0x8080808080808080u);
}

/* As sm_gpkg_unpack_value, for the commonest cells, which lie in a buffer and need no converting. Returns
 * false for others. */
static inline bool sm_gpkg_unpack_plain(const sm_cell *cell, sm_type type, sm_column *column, size_t row)
{
    uint8_t *to;
    if (cell->tag == SM_CELL_REAL && type == SM_TYPE_DOUBLE) {
        sm_store_f64(column->values + row * sizeof(double), cell->real);
    } else if (cell->tag == SM_CELL_INTEGER && type == SM_TYPE_INT64) {
        sm_store_i64(column->values + row * sizeof(int64_t), cell->integer);
    } else if (cell->tag == SM_CELL_INTEGER && type == SM_TYPE_INT32 &&
               cell->integer == (int32_t)cell->integer) {
        sm_store_i32(column->values + row * sizeof(int32_t), (int32_t)cell->integer);
    } else if (cell->tag == SM_CELL_TEXT && type == SM_TYPE_TEXT && sm_gpkg_is_ascii(cell->bytes) &&
               (to = sm_buffer_reserve(&column->bytes, cell->bytes.size))) {
        sm_copy_with_slack(to, cell->bytes.data, cell->bytes.size);
        column->bytes.size += cell->bytes.size;
        sm_column_end_value(column, row);
    } else {
        return false;
    }
    column->valid[row] = 1;
    return true;
}

#endif
