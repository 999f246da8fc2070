/* --bbox: keeps the rows whose box meets it. With --bbox-crs, the box is brought into each input's CRS, where
 * it grows. The rows that meet it there are then tried against the box itself, in its own CRS. */
#include "run/stages/stage.h"
#include "run/transform/box.h"
#include "run/transform/route.h"

#define KEPT_VIEWS 16 /* Each takes PROJ a tenth of a second to find. */

/* The box as the inputs in one CRS see it. */
typedef struct {
    sm_crs crs;
    sm_region region;
    bool has_grown;
} box_view;

/* One thread's own. */
typedef struct {
    sm_router router;
    sm_route routes[KEPT_VIEWS]; /* To the box's CRS; opened when a row first needs one. */
    sm_vertex_block from, to;
    sm_box seen;
} workbench;

typedef struct {
    sm_stage base;
    sm_crs crs;      /* Of --bbox-crs. */
    sm_region given; /* In that CRS. */
    box_view views[KEPT_VIEWS];
    size_t view_count, current;
    workbench *benches;
    sm_box declared; /* The extent of the inputs that declare one. */
} bbox_stage;

static sm_box given_box(const sm_job *job)
{
    const double *sides = job->options.bbox;
    return (sm_box){ .xmin = sides[0], .ymin = sides[1], .xmax = sides[2], .ymax = sides[3] };
}

static bool is_in_degrees(const sm_box *box, const sm_crs *crs)
{
    return (crs->is_geographic || !crs->projjson) && box->xmin - box->xmax <= 360;
}

/* In degrees, each half of a box across the antimeridian goes on past it, to suit longitudes up to 360. */
static sm_region region_of(sm_box box, const sm_crs *crs)
{
    if (box.ymin > box.ymax)
        return (sm_region){ .first = SM_EMPTY_BOX, .second = SM_EMPTY_BOX };
    if (box.xmin <= box.xmax)
        return (sm_region){ .first = box, .second = SM_EMPTY_BOX };
    sm_region halves = { .first = box, .second = box };
    halves.first.xmax = is_in_degrees(&box, crs) ? box.xmax + 360 : INFINITY;
    halves.second.xmin = is_in_degrees(&box, crs) ? box.xmin - 360 : -INFINITY;
    return halves;
}

static sm_status read_region(const sm_job *job, const sm_crs *crs, sm_region *region, sm_error *error)
{
    sm_box box = given_box(job);
    bool spans_both_edges = box.xmin > 0 && box.xmax < 0; /* Of a map of the world. */
    if (box.xmin > box.xmax && !is_in_degrees(&box, crs) && !spans_both_edges)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--bbox is west,south,east,north, and west is past east only in a box that crosses "
                       "the antimeridian; if the box is in degrees, add --bbox-crs EPSG:4326");
    *region = region_of(box, crs);
    return SM_OK;
}

static void widen(sm_box *box, double by)
{
    *box = (sm_box){
        .xmin = box->xmin - by, .ymin = box->ymin - by, .xmax = box->xmax + by, .ymax = box->ymax + by
    };
}

/* Roughly, in the CRS's unit. */
static double kilometre_in(const sm_crs *crs)
{
    return crs->is_geographic ? 0.01 : 1000;
}

static sm_status make_view(bbox_stage *stage, const sm_crs *crs, box_view *view, sm_error *error)
{
    sm_job *job = stage->base.job;
    sm_box given = given_box(job), box = given;
    SM_TRY(sm_transform_box(job, &stage->crs, crs, &box, error));
    view->region = region_of(box, crs);
    view->has_grown = !sm_box_holds(&box, &given) || !sm_box_holds(&given, &box);
    if (view->has_grown) { /* The way back may take another datum shift. */
        widen(&view->region.first, kilometre_in(crs));
        widen(&view->region.second, kilometre_in(crs));
    }
    return sm_crs_copy(&job->budget, crs, &view->crs, error);
}

static void forget_view(bbox_stage *stage, size_t view)
{
    sm_job *job = stage->base.job;
    for (size_t thread = 0; thread < job->plan.threads; thread++) {
        sm_route_close(&stage->benches[thread].routes[view]);
        stage->benches[thread].routes[view] = (sm_route){ 0 };
    }
    sm_crs_free(&job->budget, &stage->views[view].crs);
}

static sm_status select_view(bbox_stage *stage, const sm_crs *crs, sm_error *error)
{
    if (!sm_crs_has_definition(crs))
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "its CRS is unknown, so the box cannot be brought into it; name it with %s",
                       crs->is_unrecognized ? "--crs" : sm_crs_option_to_advise(stage->base.job));
    for (stage->current = 0; stage->current < SM_MIN(stage->view_count, KEPT_VIEWS); stage->current++) {
        const sm_crs *known = &stage->views[stage->current].crs;
        if (sm_crs_equal(known, crs))
            return SM_OK;
    }
    stage->current = stage->view_count++ % KEPT_VIEWS;
    forget_view(stage, stage->current);
    return make_view(stage, crs, &stage->views[stage->current], error);
}

static sm_status start(bbox_stage *stage, sm_error *error)
{
    sm_job *job = stage->base.job;
    stage->declared = SM_EMPTY_BOX;
    if (!(stage->benches = sm_alloc_array(&job->budget, job->plan.threads, sizeof *stage->benches)))
        return sm_fail_memory(error);
    for (size_t thread = 0; thread < job->plan.threads; thread++) {
        stage->benches[thread].router.job = job;
        stage->benches[thread].seen = SM_EMPTY_BOX;
    }
    if (!job->options.bbox_crs)
        return SM_OK;
    SM_TRY(
        sm_router_read_crs(&stage->benches->router, "--bbox-crs", job->options.bbox_crs, &stage->crs, error));
    return read_region(job, &stage->crs, &stage->given, error);
}

static sm_status bind(sm_stage *base, sm_schema *schema, const char *path, sm_error *error)
{
    (void)path;
    bbox_stage *stage = (bbox_stage *)base;
    if (!stage->benches)
        SM_TRY(start(stage, error));
    sm_box_extend(&stage->declared, base->extent);
    if (!base->job->options.bbox_crs)
        return read_region(base->job, &schema->crs, base->region, error);
    SM_TRY(select_view(stage, &schema->crs, error));
    *base->region = stage->views[stage->current].region;
    return SM_OK;
}

/* Takes a point to the box's CRS, or else the corners, the middle and the middle of each side of a row's box.
 * Where those can be no guide, the row is kept. */
static bool meets_given_box(const bbox_stage *stage, workbench *bench, const sm_box *box)
{
    double width = box->xmax - box->xmin, height = box->ymax - box->ymin;
    double kilometres = SM_MAX(width, height) / kilometre_in(&stage->views[stage->current].crs);
    if (!(kilometres < 1000))
        return true;
    bench->from.count = kilometres == 0 ? 1 : 9;
    for (size_t i = 0; i < bench->from.count; i++) {
        size_t column = i % 3, line = i / 3;
        bench->from.x[i] = box->xmin + width * (double)column / 2;
        bench->from.y[i] = box->ymin + height * (double)line / 2;
    }
    sm_route_transform(&bench->routes[stage->current], &bench->from, &bench->to);
    sm_box moved = SM_EMPTY_BOX;
    for (size_t i = 0; i < bench->from.count; i++) {
        double x = bench->to.x[i], y = bench->to.y[i];
        if (!isfinite(x + y))
            return kilometres != 0;
        sm_box_extend(&moved, &(sm_box){ .xmin = x, .ymin = y, .xmax = x, .ymax = y });
    }
    bool wraps = moved.xmax - moved.xmin > 10000 * kilometre_in(&stage->crs); /* Round a pole or the world. */
    /* A side bulges between the samples, by less than this. */
    widen(&moved, kilometres * kilometres / 20000 * kilometre_in(&stage->crs));
    return wraps || sm_region_intersects(&stage->given, &moved);
}

static sm_status open_route(bbox_stage *stage, workbench *bench, sm_error *error)
{
    sm_route *route = &bench->routes[stage->current];
    if (route->router)
        return SM_OK;
    *route = (sm_route){ .router = &bench->router,
                         .source = &stage->views[stage->current].crs,
                         .target = &stage->crs,
                         .allows_ballpark = true };
    sm_status status = sm_route_open(route, error);
    if (status != SM_OK) {
        sm_route_close(route);
        *route = (sm_route){ 0 };
    }
    return status;
}

static sm_status apply(sm_stage *base, size_t thread, sm_batch *batch, sm_error *error)
{
    bbox_stage *stage = (bbox_stage *)base;
    workbench *bench = &stage->benches[thread];
    bool has_grown = stage->views[stage->current].has_grown;
    for (size_t row = 0; row < batch->rows; row++) {
        const sm_box *box = &batch->boxes[row];
        if (batch->fates[row] != SM_ROW_KEPT)
            continue;
        sm_box_extend(&bench->seen, box);
        bool meets = !sm_box_is_empty(box) && sm_region_intersects(base->region, box);
        if (meets && has_grown) {
            SM_TRY(open_route(stage, bench, error));
            meets = meets_given_box(stage, bench, box);
        }
        batch->fates[row] = meets ? SM_ROW_KEPT : SM_ROW_FILTERED;
    }
    return SM_OK;
}

static void report(const sm_stage *base)
{
    const bbox_stage *stage = (const bbox_stage *)base;
    sm_box extent = stage->declared;
    if (!stage->benches || base->job->options.bbox_crs)
        return;
    for (size_t thread = 0; thread < base->job->plan.threads; thread++)
        sm_box_extend(&extent, &stage->benches[thread].seen);
    if (!sm_box_is_empty(&extent) && !sm_region_intersects(base->region, &extent))
        sm_job_warn(
            base->job,
            "--bbox misses the whole input, whose extent is %.10g,%.10g,%.10g,%.10g; if the box is in "
            "another CRS, name that with --bbox-crs",
            extent.xmin, extent.ymin, extent.xmax, extent.ymax);
}

static void close_stage(sm_stage *base)
{
    bbox_stage *stage = (bbox_stage *)base;
    for (size_t view = 0; view < SM_MIN(stage->view_count, KEPT_VIEWS); view++)
        forget_view(stage, view);
    for (size_t thread = 0; stage->benches && thread < base->job->plan.threads; thread++)
        sm_router_close(&stage->benches[thread].router);
    sm_free(&base->job->budget, stage->benches);
    sm_crs_free(&base->job->budget, &stage->crs);
}

const sm_stage_ops sm_bbox_stage = { .option = "bbox",
                                     .stage_size = sizeof(bbox_stage),
                                     .needs_geometry = true,
                                     .needs_boxes = true,
                                     .bind = bind,
                                     .apply = apply,
                                     .report = report,
                                     .close = close_stage };
