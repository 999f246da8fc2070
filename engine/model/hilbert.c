#include "model/hilbert.h"

#include <stdlib.h>

/* The share of each axis, at either end, that is kept for what lies outside the fitted range. */
#define RIM (1.0 / 256)

/* Bits of an orientation. */
enum { TRANSPOSED = 1, TURNED = 2 };

static bool centre_of(const sm_box *box, double *x, double *y)
{
    *x = box->xmin / 2 + box->xmax / 2;
    *y = box->ymin / 2 + box->ymax / 2;
    return isfinite(*x) && isfinite(*y);
}

/* Every Nth row would not do: in a grid of points, those can all lie in one column. */
static uint32_t lot_of(uint64_t row)
{
    row = (row + 1) * 0x9E3779B97F4A7C15u;
    return (uint32_t)((row ^ row >> 32) * 0xD6E8FEB86659FD93u >> 32);
}

static void thin_out(sm_hilbert_sample *sample)
{
    size_t kept = 0;
    sample->skip_mask = sample->skip_mask * 2 + 1;
    for (size_t i = 0; i < sample->count; i++) {
        sample->lots[kept] = sample->lots[i];
        sample->x[kept] = sample->x[i];
        sample->y[kept] = sample->y[i];
        kept += !(sample->lots[i] & sample->skip_mask);
    }
    sample->count = kept;
}

void sm_hilbert_observe(sm_hilbert_sample *sample, const sm_box *boxes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t lot = lot_of(sample->seen++);
        if (sample->count == SM_HILBERT_SAMPLES)
            thin_out(sample);
        size_t at = (size_t)sample->count;
        if (!(lot & sample->skip_mask) && at < SM_HILBERT_SAMPLES &&
            centre_of(&boxes[i], &sample->x[at], &sample->y[at]))
            sample->lots[sample->count++] = lot;
    }
}

static int compare_doubles(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* A stray lies further from the middle 90% of the values than those are wide. Equal values count once,
 * so that any number of failed geocodes at 0,0 are one stray. */
static void fit_axis(const double *sampled, size_t count, double *origin, double *scale)
{
    double values[SM_HILBERT_SAMPLES] = { 0 };
    memcpy(values, sampled, count * sizeof *values);
    qsort(values, count, sizeof *values, compare_doubles);
    size_t last = 0;
    for (size_t i = 1; i < count; i++)
        if (values[i] != values[last])
            values[++last] = values[i];

    size_t tail = (last + 12) / 20, first = 0;
    double low = values[tail], high = values[last - tail];
    while (low - values[first] > high - low)
        first++;
    while (values[last] - high > high - low)
        last--;
    *origin = values[first];
    *scale = last > first ? 1 / (values[last] - values[first]) : 1;
    if (!isnormal(*scale))
        *scale = 1;
}

/* Descends four levels of the curve. */
static uint16_t step(unsigned orientation, unsigned x, unsigned y)
{
    unsigned digits = 0;
    for (int level = 3; level >= 0; level--) {
        unsigned flip = (orientation & TURNED) != 0;
        unsigned right = (((orientation & TRANSPOSED ? y : x) >> level) & 1) ^ flip;
        unsigned upper = (((orientation & TRANSPOSED ? x : y) >> level) & 1) ^ flip;
        digits = digits << 2 | right << 1 | (right ^ upper);
        if (!upper)
            orientation ^= right ? TRANSPOSED | TURNED : TRANSPOSED;
    }
    return (uint16_t)(digits << 2 | orientation);
}

void sm_hilbert_fit(sm_hilbert *curve, const sm_hilbert_sample *sample)
{
    size_t count = (size_t)SM_MIN(sample->count, SM_HILBERT_SAMPLES);
    fit_axis(sample->x, count, &curve->origin[0], &curve->scale[0]);
    fit_axis(sample->y, count, &curve->origin[1], &curve->scale[1]);
    for (unsigned orientation = 0; orientation < 4; orientation++)
        for (unsigned cell = 0; cell < 256; cell++)
            curve->steps[orientation][cell] = step(orientation, cell >> 4, cell & 15);
}

uint64_t sm_hilbert_index(const sm_hilbert *curve, uint32_t x, uint32_t y)
{
    uint64_t index = 0;
    unsigned found = 0;
    for (int shift = 28; shift >= 0; shift -= 4) {
        found = curve->steps[found & 3][(x >> shift & 15) << 4 | (y >> shift & 15)];
        index = index << 8 | found >> 2;
    }
    return index;
}

static uint32_t cell_of(const sm_hilbert *curve, size_t axis, double value)
{
    double along = (value - curve->origin[axis]) * curve->scale[axis];
    double share;
    if (along < 0)
        share = RIM / (1 - along);
    else if (along > 1)
        share = 1 - RIM / along;
    else
        share = RIM + along * (1 - 2 * RIM);
    return (uint32_t)(share * UINT32_MAX);
}

void sm_hilbert_begin_key(const sm_box *box, bool is_null, uint8_t *key)
{
    double x, y;
    bool placed = centre_of(box, &x, &y);
    sm_store_f64(key, placed ? x : (double)NAN);
    sm_store_f64(key + 8, placed ? y : (double)is_null);
}

void sm_hilbert_complete_key(const sm_hilbert *curve, uint8_t *key)
{
    double x = sm_load_f64(key), y = sm_load_f64(key + 8);
    uint64_t index =
        isnan(x) ? UINT64_MAX : sm_hilbert_index(curve, cell_of(curve, 0, x), cell_of(curve, 1, y));
    sm_store_u64(key, __builtin_bswap64(index));
    uint64_t empty_or_null = y == 0 ? 1 : 2; /* These sort last, in that order. */
    sm_store_u64(key + 8, isnan(x) ? empty_or_null : 0);
}
