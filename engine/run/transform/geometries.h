/* Transforms the geometries of a batch, and cuts those that come to cross the seam of the map. */
#ifndef SM_RUN_TRANSFORM_GEOMETRIES_H
#define SM_RUN_TRANSFORM_GEOMETRIES_H

#include "model/batch.h"
#include "run/transform/seam.h"

/* A route, with the seams of its two CRSs. It must not move once it is open. */
typedef struct {
    sm_route route;
    sm_seam source, target;
} sm_transformer;

/* As sm_route_open, for a transformer whose route has its request set. Close that route afterwards. */
sm_status sm_transformer_open(sm_transformer *transformer, sm_error *error);

/* Whether a line or a polygon may come out in pieces. Edges that follow the globe need no cut in degrees. */
bool sm_transformer_may_cut(const sm_transformer *transformer, bool has_spherical_edges);

/* A row with a vertex that cannot be transformed is a bad row. Each that is cut counts as a repair. */
sm_status sm_transform_geometries(sm_transformer *transformer, bool has_spherical_edges, sm_batch *batch,
                                  sm_error *error);

#endif
