/* The box of a geometry whose edges are the shortest ways over the globe. */
#include "model/wkb.h"

#define RADIAN (180 / M_PI)

/* A bulge is rounded out to this many degrees. That covers the ellipsoid, and the last digits in which one
 * machine's trigonometry differs from another's. */
#define GRAIN (1.0 / 16)

typedef struct {
    double x, y, z;
} vector;

static vector vector_of(const uint8_t *vertex)
{
    double longitude = sm_load_f64(vertex) / RADIAN, latitude = sm_load_f64(vertex + 8) / RADIAN;
    return (vector){ cos(latitude) * cos(longitude), cos(latitude) * sin(longitude), sin(latitude) };
}

static vector cross(vector a, vector b)
{
    return (vector){ a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x };
}

/* An arc that leaves heading for a pole and arrives heading away has passed its circle's highest point. */
static void add_bulge(vector from, vector to, sm_box *box)
{
    vector normal = cross(from, to);
    double leaving = cross(normal, from).z, arriving = cross(normal, to).z;
    if (!(leaving * arriving < 0))
        return;
    double highest = atan2(hypot(normal.x, normal.y), fabs(normal.z)) * RADIAN;
    highest = SM_MIN((ceil(highest / GRAIN) + 1) * GRAIN, 90);
    if (leaving > 0)
        box->ymax = SM_MAX(box->ymax, highest);
    else
        box->ymin = SM_MIN(box->ymin, -highest);
}

void sm_wkb_add_arcs(sm_span wkb, sm_box *box)
{
    for (sm_wkb_runs runs = sm_wkb_walk(wkb); sm_wkb_next_run(&runs);) {
        int crossings = 0; /* Of the antimeridian: eastward, less westward. */
        double height = 0;
        for (size_t i = 1; i < runs.count; i++) {
            const uint8_t *to = runs.vertices + i * runs.stride, *from = to - runs.stride;
            double step = sm_load_f64(to) - sm_load_f64(from);
            add_bulge(vector_of(from), vector_of(to), box);
            height += sm_load_f64(to + 8);
            if (fabs(step) > 180) {
                crossings += step < 0 ? 1 : -1;
                box->xmin = SM_MIN(box->xmin, -180);
                box->xmax = SM_MAX(box->xmax, 180);
            }
        }
        if (crossings && sm_wkb_kind(runs.code) == SM_WKB_POLYGON) /* The ring goes round a pole. */
            *(height > 0 ? &box->ymax : &box->ymin) = copysign(90, height);
    }
}
