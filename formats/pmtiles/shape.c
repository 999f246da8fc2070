#include "pmtiles/shape.h"

/* The half of the plane where a coordinate, times `sign`, is at most `bound` times `sign`. */
typedef struct {
    bool is_y;
    double bound, sign;
} half_plane;

sm_tile_run *sm_tile_run_begin(sm_buffer *shape, size_t most, bool is_hole)
{
    sm_tile_run *run = (void *)sm_buffer_reserve(shape, sizeof *run + most * sizeof(sm_xy));
    if (run)
        *run = (sm_tile_run){ .is_hole = is_hole };
    return run;
}

void sm_tile_run_end(sm_buffer *shape, const sm_tile_run *run, sm_mvt_kind kind)
{
    static const uint32_t least[] = { [SM_MVT_POINT] = 1, [SM_MVT_LINE] = 2, [SM_MVT_POLYGON] = 3 };
    if (run->count >= least[kind])
        shape->size += sizeof *run + run->count * sizeof(sm_xy);
}

sm_box sm_tile_shape_box(sm_span shape)
{
    sm_box box = SM_EMPTY_BOX;
    for (const sm_tile_run *run; (run = sm_tile_run_next(&shape));)
        sm_box_add_points(&box, (const uint8_t *)run->vertices, run->count, sizeof(sm_xy));
    return box;
}

double sm_tile_ring_area(const sm_tile_run *ring)
{
    const sm_xy *at = ring->vertices;
    double area = 0;
    for (size_t i = 2; i < ring->count; i++)
        area += (at[i - 1].x - at->x) * (at[i].y - at->y) - (at[i - 1].y - at->y) * (at[i].x - at->x);
    return area;
}

static inline bool is_inside(const half_plane *half, sm_xy point)
{
    return ((half->is_y ? point.y : point.x) - half->bound) * half->sign <= 0;
}

/* It is measured from the inner end, so that neighbours who share the edge get the same point. */
static sm_xy crossing(const half_plane *half, sm_xy inner, sm_xy outer)
{
    double dx = outer.x - inner.x, dy = outer.y - inner.y;
    if (half->is_y)
        return (sm_xy){ .x = inner.x + (half->bound - inner.y) / dy * dx, .y = half->bound };
    return (sm_xy){ .x = half->bound, .y = inner.y + (half->bound - inner.x) / dx * dy };
}

/* Sutherland and Hodgman's method, which also serves for lines if each exit ends a run. */
static void clip_run(const sm_tile_run *run, sm_mvt_kind kind, const half_plane *half, sm_buffer *into)
{
    sm_tile_run *out = sm_tile_run_begin(into, run->count + run->count / 2 + 1, run->is_hole);
    sm_xy last = run->vertices[kind == SM_MVT_POLYGON ? run->count - 1 : 0];
    bool was_inside = is_inside(half, last);
    for (size_t i = 0; out && i < run->count; i++) {
        sm_xy point = run->vertices[i];
        bool is_in = is_inside(half, point);
        if (is_in != was_inside && kind != SM_MVT_POINT)
            out->vertices[out->count++] = is_in ? crossing(half, point, last) : crossing(half, last, point);
        if (is_in) {
            out->vertices[out->count++] = point;
        } else if (was_inside && kind == SM_MVT_LINE) {
            sm_tile_run_end(into, out, kind);
            out = sm_tile_run_begin(into, run->count - i + 1, false);
        }
        last = point;
        was_inside = is_in;
    }
    if (out)
        sm_tile_run_end(into, out, kind);
}

sm_span sm_tile_shape_clip(sm_span shape, sm_mvt_kind kind, const sm_box *box, const sm_box *window,
                           sm_buffer *into, sm_buffer *scratch)
{
    half_plane halves[4];
    size_t count = 0;
    if (box->xmin < window->xmin)
        halves[count++] = (half_plane){ .bound = window->xmin, .sign = -1 };
    if (box->xmax > window->xmax)
        halves[count++] = (half_plane){ .bound = window->xmax, .sign = 1 };
    if (box->ymin < window->ymin)
        halves[count++] = (half_plane){ .is_y = true, .bound = window->ymin, .sign = -1 };
    if (box->ymax > window->ymax)
        halves[count++] = (half_plane){ .is_y = true, .bound = window->ymax, .sign = 1 };
    while (count--) {
        sm_buffer *to = count % 2 ? scratch : into;
        to->size = 0;
        for (const sm_tile_run *run; (run = sm_tile_run_next(&shape));)
            clip_run(run, kind, &halves[count], to);
        shape = sm_buffer_span(to);
    }
    return shape;
}
