/* A thinned sample of a layer's geometries, of a fixed size however many there are. */
#ifndef SM_RUN_LOOK_SAMPLE_H
#define SM_RUN_LOOK_SAMPLE_H

#include "base/buffer.h"

/* A point, line or ring. */
typedef struct {
    uint32_t lot; /* Its feature's. Those with the lowest are kept. */
    uint32_t count;
    double xy[];
} sm_stroke;

/* Start with the budget of `strokes` set. */
typedef struct {
    sm_buffer strokes;
    uint64_t offered, expected; /* Features. The second is 0 if it is not known. */
    uint64_t offered_vertices;
    unsigned halvings;
} sm_sample;

void sm_sample_offer(sm_sample *sample, sm_span wkb);

/* Gives the first if `stroke` is NULL, and NULL after the last. */
const sm_stroke *sm_sample_next(const sm_sample *sample, const sm_stroke *stroke);

#endif
