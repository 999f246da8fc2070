/* Areas of use. Each is a box in degrees, with xmin above xmax if it crosses the antimeridian. */
#ifndef SM_RUN_TRANSFORM_AREAS_H
#define SM_RUN_TRANSFORM_AREAS_H

#include "run/transform/backend.h"

#define SM_WHOLE_WORLD ((sm_box){ .xmin = -180, .ymin = -90, .xmax = 180, .ymax = 90 })

static inline double sm_area_width(sm_box area)
{
    return area.xmax - area.xmin + (area.xmin > area.xmax ? 360 : 0);
}

double sm_area_size(sm_box area); /* On the globe. */
bool sm_area_holds(sm_box outer, sm_box inner);

/* If they meet in two places, the wider. It has no size if they do not meet. */
sm_box sm_area_intersection(sm_box a, sm_box b);

/* Gives an operation this area, in the route's source CRS. */
void sm_area_assign(sm_route *route, sm_operation *operation, sm_box area);

#endif
