/* Geometry as text: WKT in both directions, and hex WKB in. */
#ifndef SM_MODEL_TEXT_WKT_H
#define SM_MODEL_TEXT_WKT_H

#include "model/text/notes.h"
#include "model/wkb.h"

void sm_wkt_print(sm_span wkb, sm_buffer *into);
void sm_wkt_print_type(uint32_t code, sm_buffer *into); /* "POINT Z ", with its blank. */

/* Whether `text` starts as such a geometry does. */
bool sm_wkt_looks_like(sm_span text);
bool sm_hex_wkb_looks_like(sm_span text);

/* For text that does: the SRID that it names, or 0. */
uint32_t sm_wkt_srid(sm_span text);
uint32_t sm_hex_wkb_srid(sm_span text);

/* Likewise, its kind as in WKB. */
uint32_t sm_wkt_kind(sm_span text);
uint32_t sm_hex_wkb_kind(sm_span text);

/* These append WKB, or nothing if repairs left no part. SM_ERROR_DATA names a fault, and `into` may then
 * have grown. */
sm_status sm_wkt_parse(sm_span text, sm_buffer *into, sm_curves *curves, sm_geometry_notes *notes,
                       sm_error *error);
sm_status sm_hex_wkb_parse(sm_span text, sm_buffer *into, sm_buffer *scratch, sm_curves *curves,
                           sm_geometry_notes *notes, sm_error *error);

#endif
