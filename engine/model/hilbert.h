/* Places along a Hilbert curve. The curve keeps neighbours together only if it fits the data closely, so it
 * is fitted to a sample of the rows themselves, never to an extent that a header declares. */
#ifndef SM_MODEL_HILBERT_H
#define SM_MODEL_HILBERT_H

#include "base/bounds.h"

#define SM_HILBERT_SAMPLES 1024

/* Centres of rows drawn by lot, the same on every run. A zeroed sample is empty. Stored in journals. */
typedef struct {
    uint64_t seen, count;
    uint64_t skip_mask; /* A row whose lot has any of these bits is left out. */
    uint32_t lots[SM_HILBERT_SAMPLES];
    double x[SM_HILBERT_SAMPLES], y[SM_HILBERT_SAMPLES];
} sm_hilbert_sample;

/* Boxes that are empty or not finite are left out. */
void sm_hilbert_observe(sm_hilbert_sample *sample, const sm_box *boxes, size_t count);

typedef struct {
    double origin[2], scale[2];
    uint16_t steps[4]
                  [256]; /* By orientation and four bits of each axis: key bits and the next orientation. */
} sm_hilbert;

/* Fits the curve to the sample less its strays. What lies outside is ordered along the curve's rim. */
void sm_hilbert_fit(sm_hilbert *curve, const sm_hilbert_sample *sample);

/* The place of the cell (x, y) in a grid of 2^32 by 2^32. */
uint64_t sm_hilbert_index(const sm_hilbert *curve, uint32_t x, uint32_t y);

/* A sort key is made in two steps, since the curve is known only after the last row: see the sorter's
 * `complete_key`. Rows with no place come last, and null ones after those that are merely empty. */
#define SM_HILBERT_KEY_SIZE 16
void sm_hilbert_begin_key(const sm_box *box, bool is_null, uint8_t *key);
void sm_hilbert_complete_key(const sm_hilbert *curve, uint8_t *key);

#endif
