/* Transforms arrays of vertices. Where a vertex lands depends on that vertex alone. */
#ifndef SM_RUN_TRANSFORM_ROUTE_H
#define SM_RUN_TRANSFORM_ROUTE_H

#include "run/transform/backend.h"

#define SM_BLOCK_VERTICES 256
#define SM_GRID_ADVICE_SIZE 320

typedef struct {
    size_t count;
    double x[SM_BLOCK_VERTICES], y[SM_BLOCK_VERTICES], z[SM_BLOCK_VERTICES];
    uint64_t records[SM_BLOCK_VERTICES]; /* Those that the vertices come from, for the report. */
} sm_vertex_block;

static inline sm_vertices sm_block_vertices(sm_vertex_block *block)
{
    return (sm_vertices){ .x = block->x, .y = block->y, .z = block->z, .count = block->count };
}

/* Fills a zeroed `crs` from the value of `option`, which may be anything that we or PROJ can read. */
sm_status sm_router_read_crs(sm_router *router, const char *option, const char *value, sm_crs *crs,
                             sm_error *error);
void sm_router_close(sm_router *router); /* After its routes. */

/* `route` has only its request set. It fails if all that is known is a ballpark shift that is not allowed.
 * Close it whatever the result; a zeroed one may be closed. */
sm_status sm_route_open(sm_route *route, sm_error *error);
void sm_route_close(sm_route *route);

/* Each vertex takes the best operation that can transform it, which is then marked as used. */
void sm_route_transform(sm_route *route, const sm_vertex_block *from, sm_vertex_block *to);

/* The operation that a vertex would take, or NULL. It is not marked. */
const sm_operation *sm_route_find_operation(sm_route *route, double x, double y, double z);

/* Transforms in place with any shift at all, which is good to some hundreds of metres. */
void sm_route_estimate(sm_route *route, sm_vertices vertices);

/* Whether the route would run the operation. */
bool sm_route_allows(sm_route *route, sm_operation *operation);

/* If a grid that is not installed would do better where `operation` was used, this says which and how to get
 * it, and returns true. */
bool sm_route_advise_grid(sm_route *route, const sm_operation *operation, char advice[SM_GRID_ADVICE_SIZE]);

#endif
