#include "run/look/sample.h"

#include <xxhash.h>

#include "model/wkb.h"

/* About 30,000 vertices or 20,000 points: enough for a picture, which then opens at once. */
#define MOST_BYTES (480 * SM_KIB)
#define VERTEX_BYTES (2 * sizeof(double))
#define AIMED_VERTICES 15000
#define FEWEST_VERTICES 8 /* Of one feature. */
#define MOST_VERTICES 4096

static size_t size_of(const sm_stroke *stroke)
{
    return sizeof *stroke + stroke->count * VERTEX_BYTES;
}

const sm_stroke *sm_sample_next(const sm_sample *sample, const sm_stroke *stroke)
{
    size_t at = stroke ? (size_t)((const uint8_t *)stroke - sample->strokes.data) + size_of(stroke) : 0;
    return at < sample->strokes.size ? (const void *)(sample->strokes.data + at) : NULL;
}

static bool is_drawn(const sm_sample *sample, uint32_t lot)
{
    return lot <= (uint64_t)UINT32_MAX >> sample->halvings;
}

static void halve(sm_sample *sample)
{
    sm_buffer *strokes = &sample->strokes;
    size_t kept = 0;
    sample->halvings++;
    for (size_t at = 0, size; at < strokes->size; at += size) {
        const sm_stroke *stroke = (const void *)(strokes->data + at);
        size = size_of(stroke);
        if (is_drawn(sample, stroke->lot)) {
            memmove(strokes->data + kept, stroke, size);
            kept += size;
        }
    }
    strokes->size = kept;
}

/* Takes the run's ends, and every `step`th vertex from `first` on. */
static void add_stroke(sm_sample *sample, uint32_t lot, const sm_wkb_runs *run, size_t first, size_t step)
{
    sm_stroke *stroke =
        (void *)sm_buffer_reserve(&sample->strokes, sizeof *stroke + (run->count / step + 3) * VERTEX_BYTES);
    if (!stroke)
        return;
    *stroke = (sm_stroke){ .lot = lot };
    for (size_t i = 0; i < run->count; i++)
        if (i == 0 || i + 1 == run->count || i % step == first)
            memcpy(stroke->xy + 2 * (size_t)stroke->count++, run->vertices + i * run->stride, VERTEX_BYTES);
    sample->strokes.size += size_of(stroke);
}

/* All features lose the same share of their vertices, so that a small layer keeps every feature. */
static size_t step_for(const sm_sample *sample, size_t vertices)
{
    uint64_t features = sample->expected >= sample->offered ? sample->expected : 4 * sample->offered;
    double all = (double)sample->offered_vertices / (double)sample->offered * (double)features;
    double step = SM_MIN(all / AIMED_VERTICES, (double)vertices / FEWEST_VERTICES);
    return SM_MAX((size_t)step, vertices / MOST_VERTICES) + 1;
}

void sm_sample_offer(sm_sample *sample, sm_span wkb)
{
    /* A hash, as every Nth row could follow some period of the file. */
    uint32_t lot = (uint32_t)XXH3_64bits(&sample->offered, sizeof sample->offered);
    sample->offered++;
    sample->offered_vertices += wkb.size / VERTEX_BYTES;
    if (!is_drawn(sample, lot))
        return;
    size_t step = step_for(sample, wkb.size / VERTEX_BYTES), next = 0;
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
        if (next < runs.count)
            add_stroke(sample, lot, &runs, next, step);
        next = (next + step - runs.count % step) % step;
    }
    while (sample->strokes.size > MOST_BYTES && sample->halvings < 32)
        halve(sample);
}
