/* Geometry as text: WKT in both directions, and hex WKB in. */
#ifndef SM_CSV_WKT_H
#define SM_CSV_WKT_H

#include "model/counts.h"
#include "model/wkb.h"

void sm_wkt_print(sm_span wkb, sm_buffer *into);

typedef struct {
    uint32_t srid; /* 0 if the text names none. */
    uint32_t repairs[SM_REPAIR_GEOMETRY_NULLED + 1];
} sm_wkt_notes;

/* Whether `text` starts as such a geometry does, even one of a type that we cannot carry. */
bool sm_wkt_looks_like(sm_span text);
bool sm_hex_wkb_looks_like(sm_span text);

/* For text that does: the SRID that it names, or 0. */
uint32_t sm_wkt_srid(sm_span text);
uint32_t sm_hex_wkb_srid(sm_span text);

/* These append WKB, or nothing if repairs left no part. SM_ERROR_DATA names a fault, and `into` may then
 * have grown. */
sm_status sm_wkt_parse(sm_span text, sm_buffer *into, sm_wkt_notes *notes, sm_error *error);
sm_status sm_hex_wkb_parse(sm_span text, sm_buffer *into, sm_buffer *scratch, sm_wkt_notes *notes,
                           sm_error *error);

#endif
