/* A polygon's ring, and where a point lies relative to it. */
#ifndef SM_MODEL_RING_H
#define SM_MODEL_RING_H

#include "base/bounds.h"
#include "base/buffer.h"

#define SM_NO_RING UINT32_MAX

typedef struct {
    uint32_t first, count; /* Of the polygon's points. */
    bool is_open;          /* It lacks its closing point. */
    bool runs_like_hole;   /* Counter-clockwise. */
    uint32_t shell;        /* The ring that this is a hole of, or SM_NO_RING for a shell. */
    uint32_t next_hole;    /* From a shell, this leads through its holes in file order. */
    uint32_t rank;         /* Its place when the rings are ordered by falling area. */
    uint32_t chains;       /* Where the boxes of its chains of edges start, or SM_NO_RING until needed. */
    double area;           /* Never negative. */
    sm_box box;
} sm_ring;

typedef enum { SM_RING_OUTSIDE = -1, SM_RING_BORDER, SM_RING_INSIDE } sm_ring_side;

/* `xy` is the polygon's points. A long ring's edges are indexed into `chains` at its first test, which makes
 * each test take about logarithmic time. `steps` is added to, as a measure of the work done. */
sm_ring_side sm_ring_locate(sm_ring *ring, const uint8_t *xy, double x, double y, sm_buffer *chains,
                            uint64_t *steps);

/* The same for a ring of `count` points that is not worth indexing. It may be open, or have no points. */
sm_ring_side sm_ring_locate_once(const uint8_t *xy, size_t count, double x, double y);

#endif
