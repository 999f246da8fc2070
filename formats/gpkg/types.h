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

#endif
