/* A row's geometry from the cells of a table, in whatever format that came. */
#ifndef SM_MODEL_TEXT_CELLS_H
#define SM_MODEL_TEXT_CELLS_H

#include "model/batch.h"
#include "model/text/coordinate.h"
#include "model/text/spelling.h"

/* Whether trimmed text starts as WKT, hex WKB or a GeoJSON geometry does. */
bool sm_geometry_text_looks_like(sm_span text);
uint32_t sm_geometry_text_srid(sm_span text);  /* For text that does: the SRID that it names, or 0. */
bool sm_geometry_text_is_curved(sm_span text); /* Likewise: whether its type may hold arcs. */

/* Each of these sets the row's geometry, to null if a cell is empty or the row is rejected. Text is trimmed.
 */

sm_status sm_batch_set_point(sm_batch *batch, size_t row, const double xy[2], sm_error *error);
sm_status sm_batch_parse_point(sm_batch *batch, size_t row, const sm_coordinate_rule *rule,
                               const sm_span texts[2], sm_error *error);

/* Gives the point that was just set the height in `text`. With none there, it stays flat. */
sm_status sm_batch_add_height(sm_batch *batch, size_t row, const sm_spelling *style, sm_span text,
                              sm_error *error);

/* The types of the points that come from columns. */
static inline uint32_t sm_point_types(bool has_heights)
{
    return sm_wkb_type_bit(SM_WKB_POINT) | (has_heights ? sm_wkb_type_bit(SM_WKB_POINT + SM_WKB_Z) : 0);
}

/* Unless `srid` is 0, a geometry that names another is bad. */
sm_status sm_batch_parse_geometry(sm_batch *batch, size_t row, sm_span text, uint32_t srid,
                                  sm_buffer *scratch, sm_error *error);

/* From WKB that has not been checked. */
sm_status sm_batch_import_geometry(sm_batch *batch, size_t row, sm_span wkb, sm_error *error);

#endif
