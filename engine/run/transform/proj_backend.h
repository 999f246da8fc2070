/* The backend that runs on PROJ, and the loading of that library. A build without PROJ has no such backend,
 * and the rest refuse. */
#ifndef SM_RUN_TRANSFORM_PROJ_BACKEND_H
#define SM_RUN_TRANSFORM_PROJ_BACKEND_H

#include "run/transform/backend.h"

extern const sm_backend sm_proj_backend;

/* Does nothing if it is loaded. SM_ERROR_UNSUPPORTED means that it is not to be had. */
sm_status sm_proj_load(sm_router *router, sm_error *error);
void sm_proj_unload(sm_router *router);

/* False only if PROJ, which is loaded, knows the grid and finds no file of it. */
bool sm_proj_may_have_grid(const sm_router *router, const char *grid);

/* Fills a zeroed `crs` from any text that PROJ takes for one, and else leaves it unknown. */
sm_status sm_proj_read_crs(sm_router *router, const char *text, sm_crs *crs, sm_error *error);

#endif
