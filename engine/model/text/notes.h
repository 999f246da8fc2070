/* What a geometry's text held beside its coordinates, and what had to be repaired. */
#ifndef SM_MODEL_TEXT_NOTES_H
#define SM_MODEL_TEXT_NOTES_H

#include "base/span.h"
#include "model/counts.h"

typedef struct {
    uint32_t srid; /* 0 if the text names none. */
    sm_span crs;   /* The value of GeoJSON's "crs" member. */
    uint32_t repairs[SM_REPAIR_GEOMETRY_NULLED + 1];
    bool lacks_position;
} sm_geometry_notes;

static inline void sm_geometry_notes_count(const sm_geometry_notes *notes, sm_counts *counts)
{
    for (size_t i = 0; i < SM_COUNT(notes->repairs); i++)
        counts->repairs[i] += notes->repairs[i];
    counts->repairs[SM_REPAIR_NO_POSITION] += notes->lacks_position;
}

#endif
