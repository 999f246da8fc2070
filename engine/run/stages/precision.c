/* --precision. Each vertex is rounded on its own. Only a valid polygon that this makes invalid is rounded
 * again, as a whole, by snap rounding. */
#include "model/geometry/parts.h"
#include "model/geometry/snap.h"
#include "model/geometry/validity.h"
#include "model/rewrite.h"
#include "run/stages/stage.h"

#define XY_BYTES 16

typedef struct {
    double scale;
    uint64_t *repairs;
    sm_validator validator;
    sm_snapper snapper;
    sm_buffer sources; /* A uint32_t for each point that the snapper was given: where it is in the WKB. */
} rounder;

static double round_number(double value, double scale)
{
    double scaled = value * scale;
    return fabs(scaled) < 0x1p53 ? sm_grid_round(scaled) / scale
                                 : value; /* A larger one has no such digits. */
}

static void put_vertex(uint8_t *to, sm_xy position, const uint8_t *source, size_t stride)
{
    memcpy(to, &position, XY_BYTES);
    if (stride > XY_BYTES)
        memcpy(to + XY_BYTES, source + XY_BYTES, stride - XY_BYTES);
}

/* Such a pair is no repeat of our making: it is a wall, or a stop on a track. */
static bool differs_only_in_z_or_m(const uint8_t *a, const uint8_t *b, size_t stride)
{
    return stride > XY_BYTES && sm_xy_equal(sm_xy_at(a), sm_xy_at(b)) &&
           memcmp(a + XY_BYTES, b + XY_BYTES, stride - XY_BYTES) != 0;
}

/* Writes the run's vertices with no repeats, and returns how many. Both ends keep their own Z and M. */
static size_t round_run(const sm_wkb_runs *run, double scale, uint8_t *to)
{
    size_t count = 0, stride = run->stride;
    sm_xy last = { .x = NAN, .y = NAN };
    for (const uint8_t *at = run->vertices; at < run->at; at += stride) {
        sm_xy exact = sm_xy_at(at),
              rounded = { .x = round_number(exact.x, scale), .y = round_number(exact.y, scale) };
        if (!sm_xy_equal(rounded, last) || differs_only_in_z_or_m(at - stride, at, stride))
            put_vertex(to + stride * count++, rounded, at, stride);
        else if (at + stride == run->at && count > 1)
            put_vertex(to + stride * (count - 1), rounded, at, stride);
        last = rounded;
    }
    return count;
}

/* Appends a point, a line or a polygon, or nothing if it collapses. `into` has room for it. */
static bool round_part(const rounder *rounding, sm_span part, sm_buffer *into)
{
    uint32_t kind = sm_wkb_kind(sm_wkb_code(part)), rings = 0;
    bool is_polygon = kind == SM_WKB_POLYGON;
    size_t count_size = kind == SM_WKB_POINT ? 0 : 4, least = is_polygon ? 4 : 2;
    uint8_t *start = into->data + into->size;
    uint8_t *to = sm_wkb_put_header(start, sm_wkb_code(part)) + (is_polygon ? 4 : 0);
    for (sm_wkb_runs run = sm_wkb_walk(part); sm_wkb_next_run(&run);) {
        size_t count = round_run(&run, rounding->scale, to + count_size);
        if (count < least && count < run.count) {
            rounding->repairs[is_polygon ? SM_REPAIR_RING_DROPPED : SM_REPAIR_LINE_DROPPED]++;
            if (!run.ring)
                return false;
            continue;
        }
        if (count_size)
            sm_store_u32(to, (uint32_t)count);
        to += count_size + count * run.stride;
        rings++;
    }
    if (is_polygon)
        sm_store_u32(start + SM_WKB_HEADER, rings);
    into->size += (size_t)(to - start);
    return true;
}

static void round_parts(const rounder *rounding, sm_span wkb, sm_buffer *into)
{
    if (sm_wkb_kind(sm_wkb_code(wkb)) <= SM_WKB_POLYGON) {
        round_part(rounding, wkb, into);
        return;
    }
    size_t start = sm_wkb_begin(into, sm_wkb_code(wkb));
    uint32_t parts = 0, kept = 0;
    for (sm_span part; sm_wkb_next_part(&wkb, &part); parts++)
        kept += round_part(rounding, part, into);
    sm_wkb_set_count(into, start, kept);
    if (parts && !kept)
        into->size = start;
}

static void append_snapped_ring(const rounder *rounding, const sm_snap_ring *ring, sm_span wkb,
                                sm_buffer *into)
{
    size_t stride = sm_wkb_stride(sm_wkb_code(wkb));
    sm_buffer_u32(into, ring->count + 1);
    for (size_t i = 0; i <= ring->count; i++) {
        const sm_grid_vertex *vertex = &rounding->snapper.vertices[ring->first + i % ring->count];
        uint32_t source = sm_load_u32(rounding->sources.data + sizeof source * vertex->source);
        uint8_t bytes[2 * XY_BYTES];
        put_vertex(bytes, (sm_xy){ .x = vertex->x / rounding->scale, .y = vertex->y / rounding->scale },
                   wkb.data + source, stride);
        sm_buffer_append(into, bytes, stride);
    }
}

static void append_snapped(const rounder *rounding, sm_span wkb, sm_buffer *into)
{
    const sm_snapper *snapper = &rounding->snapper;
    uint32_t kind = sm_wkb_kind(sm_wkb_code(wkb)), single = sm_wkb_code(wkb) - kind + SM_WKB_POLYGON,
             shells = 0;
    for (size_t i = 0; i < snapper->ring_count; i++)
        shells += !snapper->rings[i].is_hole;
    if (shells > 1 || (shells && kind == SM_WKB_MULTIPOLYGON))
        sm_wkb_set_count(into, sm_wkb_begin(into, single + SM_WKB_TO_MULTI), shells);
    for (size_t i = 0, start = 0, shell = 0; i < snapper->ring_count; i++) {
        if (!snapper->rings[i].is_hole) {
            start = sm_wkb_begin(into, single);
            shell = i;
        }
        append_snapped_ring(rounding, &snapper->rings[i], wkb, into);
        sm_wkb_set_count(into, start, (uint32_t)(i - shell + 1));
    }
}

static sm_status snap(rounder *rounding, sm_span wkb, sm_buffer *into, sm_error *error)
{
    sm_box box = sm_wkb_box(wkb);
    double reach = SM_MAX(SM_MAX(box.xmax, box.ymax), -SM_MIN(box.xmin, box.ymin));
    if (reach * rounding->scale > SM_SNAP_LIMIT) { /* The grid is about as fine as doubles are. */
        sm_buffer_append(into, wkb.data, wkb.size);
        return SM_OK;
    }
    rounding->sources.size = 0;
    sm_snapper_begin(&rounding->snapper);
    for (sm_wkb_runs run = sm_wkb_walk(wkb); sm_wkb_next_run(&run);) {
        sm_snapper_add_ring(&rounding->snapper, run.vertices, run.count, run.stride, rounding->scale,
                            run.ring > 0);
        for (const uint8_t *at = run.vertices; at < run.at; at += run.stride)
            sm_buffer_u32(&rounding->sources, (uint32_t)(at - wkb.data));
    }
    SM_TRY(sm_buffer_status(&rounding->sources, error));
    SM_TRY(sm_snapper_finish(&rounding->snapper, error));
    append_snapped(rounding, wkb, into);
    return SM_OK;
}

static sm_status round_member(void *context, sm_span wkb, sm_buffer *into, sm_error *error)
{
    rounder *rounding = context;
    size_t start = into->size;
    if (!sm_buffer_reserve(into, wkb.size))
        return sm_fail_memory(error);
    round_parts(rounding, wkb, into);
    sm_span rounded = { into->data + start, into->size - start };
    if (!sm_wkb_is_polygonal(sm_wkb_code(wkb)) || !rounded.size || sm_span_equal(rounded, wkb))
        return SM_OK;
    bool is_valid, was_valid = false;
    SM_TRY(sm_polygon_check(&rounding->validator, rounded, &is_valid, error));
    if (!is_valid)
        SM_TRY(sm_polygon_check(&rounding->validator, wkb, &was_valid, error));
    if (!was_valid)
        return SM_OK;
    into->size = start;
    return snap(rounding, wkb, into, error);
}

static sm_status round_row(void *context, sm_batch *batch, size_t row, sm_span wkb, sm_buffer *into,
                           sm_error *error)
{
    (void)batch, (void)row;
    return sm_wkb_change_members(wkb, round_member, context, into, error);
}

static sm_status apply(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error)
{
    (void)thread;
    sm_budget *budget = &stage->job->budget;
    rounder rounding = { .scale = 1,
                         .repairs = batch->counts.repairs,
                         .validator = sm_validator_on(budget),
                         .snapper = { .budget = budget, .keeps_direction = true },
                         .sources = sm_buffer_on(budget) };
    for (uint32_t digit = 0; digit < *stage->job->options.precision; digit++)
        rounding.scale *= 10;
    sm_status status = sm_rewrite_geometries(batch, round_row, &rounding, error);
    sm_validator_free(&rounding.validator);
    sm_snapper_free(&rounding.snapper);
    sm_buffer_free(&rounding.sources);
    return status;
}

static sm_status bind(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error)
{
    (void)stage, (void)path, (void)error;
    sm_schema_allow_splits(schema, SM_WKB_POLYGON); /* A narrow neck may close. */
    return SM_OK;
}

const sm_stage_ops sm_precision_stage = {
    .option = "precision", .needs_geometry = true, .bind = bind, .apply = apply
};
