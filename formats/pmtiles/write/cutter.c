/* A shape is rounded to the zoom's grid and simplified as a whole, so that it matches across tiles. It is
 * then clipped down the quadtree of tiles, which stops early wherever a polygon covers all of a branch. */
#include "pmtiles/write/cutter.h"

#include "base/protobuf.h"
#include "io/sorter.h"
#include "model/geometry/simplify.h"

#define BUFFER_SHARE 64 /* Of a tile's side, on each side. */
#define CHUNK_BYTES (128 * SM_KIB)
#define FEW_VERTICES 8 /* A ring with no more is not worth simplifying. */
/* Neighbours are simplified apart. A tolerance of this much of a ring's area over its perimeter keeps the
 * slivers between them to about a hundredth of their area. */
#define SLIVER_SHARE 0.04
/* In units. Rounding a T-junction leaves slivers that matter only to a ring with less area than this for each
 * unit of its perimeter. */
#define NARROW_RING 4
#define LONGEST_TRACE 4096

void sm_cutter_open(sm_cutter *cutter, sm_budget *budget)
{
    cutter->records = cutter->rounded = cutter->is_kept = cutter->scratch = cutter->commands =
        sm_buffer_on(budget);
    for (size_t i = 0; i < SM_ZOOM_SLOTS; i++)
        cutter->clipped[i] = sm_buffer_on(budget);
    cutter->snapper.budget = budget;
}

void sm_cutter_free(sm_cutter *cutter)
{
    sm_buffer_free(&cutter->records);
    sm_buffer_free(&cutter->rounded);
    sm_buffer_free(&cutter->is_kept);
    sm_buffer_free(&cutter->scratch);
    sm_buffer_free(&cutter->commands);
    for (size_t i = 0; i < SM_ZOOM_SLOTS; i++)
        sm_buffer_free(&cutter->clipped[i]);
    sm_snapper_free(&cutter->snapper);
}

/* ---- Records ---- */

static sm_status flush_records(sm_cutter *cutter, sm_error *error)
{
    sm_record_chunk chunk = { .size = cutter->records.size, .count = cutter->record_count };
    sm_span records = sm_buffer_span(&cutter->records);
    cutter->records.size = cutter->record_count = 0;
    SM_TRY(sm_spool_append(cutter->out, (sm_span){ (const uint8_t *)&chunk, sizeof chunk }, error));
    return sm_spool_append(cutter->out, records, error);
}

/* Makes a record of `commands`, unless there are none. `tile` is of a lower zoom only for a fill. */
static sm_status put_record(sm_cutter *cutter, sm_tile_address tile, bool is_fill, sm_error *error)
{
    SM_TRY(sm_buffer_status(&cutter->commands, error));
    if (!cutter->commands.size)
        return SM_OK;
    uint32_t depth = cutter->zoom - tile.zoom;
    uint64_t position = (sm_tile_id(tile) - sm_tile_first_id(tile.zoom)) << 2 * depth;
    sm_tile_feature feature = { .tile = sm_tile_first_id(cutter->zoom) + position,
                                .id = cutter->row->id,
                                .geometry_size = (uint32_t)cutter->commands.size,
                                .layer = cutter->layer,
                                .kind = (uint8_t)cutter->row->kind,
                                .fill = (uint8_t)(is_fill ? depth + 1 : 0) };
    sm_span attributes = sm_tile_row_attributes(cutter->row);
    uint64_t key = __builtin_bswap64(position << (63 - 2 * cutter->zoom));
    sm_buffer_u32(&cutter->records, sizeof key);
    sm_buffer_u32(&cutter->records, (uint32_t)(sizeof feature + cutter->commands.size + attributes.size));
    sm_buffer_append(&cutter->records, &key, sizeof key);
    sm_buffer_append(&cutter->records, &feature, sizeof feature);
    sm_buffer_append(&cutter->records, cutter->commands.data, cutter->commands.size);
    sm_buffer_append(&cutter->records, attributes.data, attributes.size);
    SM_TRY(sm_buffer_status(&cutter->records, error));
    cutter->record_count++;
    cutter->is_drawn = true;
    return cutter->records.size < CHUNK_BYTES ? SM_OK : flush_records(cutter, error);
}

/* ---- MVT's commands ---- */

static inline uint8_t *put_step(uint8_t *at, sm_xy *cursor, sm_xy to)
{
    at = sm_put_varint(at, sm_zigzag((int32_t)(to.x - cursor->x)));
    at = sm_put_varint(at, sm_zigzag((int32_t)(to.y - cursor->y)));
    *cursor = to;
    return at;
}

/* The vertices are whole numbers that lie `stride` bytes apart, and neighbours in a line or a ring differ. */
static void put_path(sm_buffer *commands, sm_xy *cursor, sm_mvt_kind kind, const void *vertices, size_t count,
                     size_t stride)
{
    uint8_t *at = sm_buffer_reserve(commands, (count + 2) * SM_VARINT_BYTES);
    if (!at)
        return;
    size_t moves = kind == SM_MVT_POINT ? count : 1;
    at = sm_put_varint(at, moves << 3 | SM_MVT_MOVE_TO);
    for (size_t i = 0; i < count; i++) {
        if (i == moves)
            at = sm_put_varint(at, (count - moves) << 3 | SM_MVT_LINE_TO);
        at = put_step(at, cursor, sm_xy_at((const uint8_t *)vertices + i * stride));
    }
    if (kind == SM_MVT_POLYGON)
        *at++ = 1 << 3 | SM_MVT_CLOSE_PATH;
    commands->size = (size_t)(at - commands->data);
}

/* Rounds a run times `scale`, without repeats. It has room for one more vertex, and has yet to be ended. */
static sm_tile_run *round_run(const sm_tile_run *run, double scale, sm_buffer *into)
{
    sm_tile_run *out = sm_tile_run_begin(into, run->count + 1, run->is_hole);
    for (size_t i = 0; out && i < run->count; i++) {
        sm_xy *vertex = &out->vertices[out->count];
        *vertex =
            (sm_xy){ sm_grid_round(run->vertices[i].x * scale), sm_grid_round(run->vertices[i].y * scale) };
        out->count += !i || !sm_xy_equal(*vertex, vertex[-1]);
    }
    return out;
}

static sm_status put_polygons(sm_cutter *cutter, sm_span shape, sm_xy cursor, sm_error *error)
{
    sm_snapper *snapper = &cutter->snapper;
    sm_snapper_begin(snapper);
    for (const sm_tile_run *ring; (ring = sm_tile_run_next(&shape));)
        sm_snapper_add_ring(snapper, (const uint8_t *)ring->vertices, ring->count, sizeof(sm_xy), 1,
                            ring->is_hole);
    SM_TRY(sm_snapper_finish(snapper, error));
    for (const sm_snap_ring *ring = snapper->rings;
         snapper->ring_count && ring < snapper->rings + snapper->ring_count; ring++)
        put_path(&cutter->commands, &cursor, SM_MVT_POLYGON, snapper->vertices + ring->first, ring->count,
                 sizeof *snapper->vertices);
    return SM_OK;
}

static sm_status put_feature(sm_cutter *cutter, sm_tile_address tile, sm_span shape, sm_error *error)
{
    sm_mvt_kind kind = cutter->row->kind;
    sm_xy cursor = { (double)tile.x * cutter->rule->extent, (double)tile.y * cutter->rule->extent };
    cutter->commands.size = cutter->scratch.size = 0;
    if (kind == SM_MVT_POLYGON)
        SM_TRY(put_polygons(cutter, shape, cursor, error));
    for (const sm_tile_run *run; kind != SM_MVT_POLYGON && (run = sm_tile_run_next(&shape));) {
        /* The ends that clipping gave a line are not on the grid yet. */
        if (kind == SM_MVT_LINE && !(run = round_run(run, 1, &cutter->scratch)))
            return sm_fail_memory(error);
        if (kind == SM_MVT_POINT || run->count > 1)
            put_path(&cutter->commands, &cursor, kind, run->vertices, run->count, sizeof(sm_xy));
    }
    return put_record(cutter, tile, false, error);
}

/* ---- Down the quadtree ---- */

static inline sm_box window_of(const sm_cutter *cutter, sm_tile_address tile)
{
    uint32_t extent = cutter->rule->extent, buffer = (extent + BUFFER_SHARE - 1) / BUFFER_SHARE;
    double side = (double)extent * ((uint32_t)1 << (cutter->zoom - tile.zoom));
    return (sm_box){ .xmin = tile.x * side - buffer,
                     .ymin = tile.y * side - buffer,
                     .xmax = (tile.x + 1) * side + buffer,
                     .ymax = (tile.y + 1) * side + buffer };
}

/* Whether every edge of a clipped polygon runs along the window. If so, it covers all of that, or none. */
static bool is_uniform(sm_span shape, const sm_box *window, bool *is_covered)
{
    double window_area = (window->xmax - window->xmin) * (window->ymax - window->ymin), winding = 0;
    for (const sm_tile_run *ring; (ring = sm_tile_run_next(&shape));) {
        sm_xy last = ring->vertices[ring->count - 1];
        for (size_t i = 0; i < ring->count; last = ring->vertices[i++]) {
            sm_xy at = ring->vertices[i];
            if (!(at.x == last.x && (at.x == window->xmin || at.x == window->xmax)) &&
                !(at.y == last.y && (at.y == window->ymin || at.y == window->ymax)))
                return false;
        }
        winding += fabs(sm_tile_ring_area(ring)) / window_area * (ring->is_hole ? -0.5 : 0.5);
    }
    *is_covered = fabs(winding) > 0.5;
    return true;
}

static sm_status put_fill(sm_cutter *cutter, sm_tile_address tile, sm_error *error)
{
    sm_box box = window_of(cutter, (sm_tile_address){ .zoom = cutter->zoom });
    const sm_xy corners[] = {
        { box.xmin, box.ymin }, { box.xmax, box.ymin }, { box.xmax, box.ymax }, { box.xmin, box.ymax }
    };
    cutter->commands.size = 0;
    put_path(&cutter->commands, &(sm_xy){ 0 }, SM_MVT_POLYGON, corners, SM_COUNT(corners), sizeof *corners);
    return put_record(cutter, tile, true, error);
}

static sm_status descend(sm_cutter *cutter, sm_tile_address tile, sm_span shape, sm_box box, sm_error *error)
{
    sm_box window = window_of(cutter, tile);
    if (!sm_box_intersects(&window, &box))
        return SM_OK;
    if (!sm_box_holds(&window, &box)) {
        sm_buffer *clipped = &cutter->clipped[tile.zoom];
        shape = sm_tile_shape_clip(shape, cutter->row->kind, &box, &window, clipped, &cutter->scratch);
        if (clipped->failed || cutter->scratch.failed)
            return sm_fail_memory(error);
        if (!shape.size)
            return SM_OK;
        box = sm_tile_shape_box(shape);
    }
    bool is_covered;
    if (cutter->row->kind == SM_MVT_POLYGON && is_uniform(shape, &window, &is_covered))
        return is_covered ? put_fill(cutter, tile, error) : SM_OK;
    if (tile.zoom == cutter->zoom)
        return put_feature(cutter, tile, shape, error);
    for (uint32_t i = 0; i < 4; i++) {
        sm_tile_address child = { .zoom = tile.zoom + 1, .x = 2 * tile.x + i % 2, .y = 2 * tile.y + i / 2 };
        SM_TRY(descend(cutter, child, shape, box, error));
    }
    return SM_OK;
}

static uint32_t tile_at(const sm_cutter *cutter, double coordinate)
{
    double tile = coordinate / cutter->rule->extent, last = ((uint32_t)1 << cutter->zoom) - 1;
    return (uint32_t)SM_MIN(SM_MAX(tile, 0), last);
}

/* Starts at the lowest branch that holds every tile whose window the shape may meet. */
static sm_status cut_rounded(sm_cutter *cutter, sm_error *error)
{
    sm_span shape = sm_buffer_span(&cutter->rounded);
    if (cutter->rounded.failed || cutter->is_kept.failed)
        return sm_fail_memory(error);
    if (!shape.size)
        return SM_OK;
    sm_box box = sm_tile_shape_box(shape);
    double buffer = -window_of(cutter, (sm_tile_address){ .zoom = cutter->zoom }).xmin;
    uint32_t x = tile_at(cutter, box.xmin - buffer), y = tile_at(cutter, box.ymin - buffer);
    uint32_t differ = (x ^ tile_at(cutter, box.xmax + buffer)) | (y ^ tile_at(cutter, box.ymax + buffer));
    uint32_t depth = differ ? 32 - (uint32_t)__builtin_clz(differ) : 0;
    sm_tile_address branch = { .zoom = cutter->zoom - depth, .x = x >> depth, .y = y >> depth };
    return descend(cutter, branch, shape, box, error);
}

/* ---- A whole shape on the zoom's grid ---- */

/* The north-west corner of the unit square that holds a point of the world's square. */
static sm_xy unit_at(sm_xy point, double scale)
{
    return (sm_xy){ .x = floor(SM_MIN(SM_MAX(point.x * scale, 0), scale - 1)),
                    .y = floor(SM_MIN(point.y * scale, scale - 1)) };
}

static void put_placeholder(sm_cutter *cutter, sm_xy point, double scale)
{
    sm_mvt_kind kind = cutter->row->kind;
    sm_tile_run *run = sm_tile_run_begin(&cutter->rounded, 4, false);
    if (!run)
        return;
    sm_xy at = unit_at(point, scale);
    const sm_xy corners[] = { at, { at.x + 1, at.y }, { at.x + 1, at.y + 1 }, { at.x, at.y + 1 } };
    run->count = kind == SM_MVT_LINE ? 2 : 4;
    memcpy(run->vertices, corners, run->count * sizeof *corners);
    sm_tile_run_end(&cutter->rounded, run, kind);
}

static void simplify(sm_cutter *cutter, sm_tile_run *run, double tolerance, size_t least)
{
    uint8_t *is_kept = sm_buffer_reserve(&cutter->is_kept, run->count);
    if (!is_kept)
        return;
    sm_simplify_run((const uint8_t *)run->vertices, run->count, sizeof(sm_xy), tolerance, least, is_kept);
    uint32_t kept = 0;
    for (size_t i = 0; i < run->count; i++) {
        run->vertices[kept] = run->vertices[i];
        kept += is_kept[i];
    }
    run->count = kept;
}

/* The length of the way round a ring in steps along the axes. */
static double stepped_perimeter(const sm_tile_run *ring)
{
    double perimeter = 0;
    sm_xy last = ring->vertices[ring->count - 1];
    for (size_t i = 0; i < ring->count; last = ring->vertices[i++])
        perimeter += fabs(ring->vertices[i].x - last.x) + fabs(ring->vertices[i].y - last.y);
    return perimeter;
}

/* This comes after the rounding, so that a tolerance under a unit takes only vertices that add nothing, and
 * small neighbours still match exactly. */
static void simplify_ring(sm_cutter *cutter, sm_tile_run *ring)
{
    if (!sm_xy_equal(ring->vertices[ring->count - 1], *ring->vertices))
        ring->vertices[ring->count++] = *ring->vertices;
    if (ring->count > FEW_VERTICES + 1) {
        double tolerance = SLIVER_SHARE * fabs(sm_tile_ring_area(ring)) / 2 / stepped_perimeter(ring);
        simplify(cutter, ring, SM_MIN(tolerance, cutter->rule->ring_tolerance), 4);
    }
    ring->count--;
}

/* Adds a step along an axis. One that goes on or back along the last edge only moves that edge's end. */
static void add_step(sm_tile_run *ring, sm_xy to)
{
    if (ring->count > 1) {
        sm_xy before = ring->vertices[ring->count - 2];
        ring->count -= before.x == to.x || before.y == to.y;
    }
    if (!sm_xy_equal(ring->vertices[ring->count - 1], to))
        ring->vertices[ring->count++] = to;
}

static void trace_edge(sm_tile_run *ring, sm_xy from, sm_xy to)
{
    sm_xy at = ring->vertices[ring->count - 1], end = { sm_grid_round(to.x), sm_grid_round(to.y) };
    double dx = to.x - from.x, dy = to.y - from.y;
    while (!sm_xy_equal(at, end)) {
        /* It leaves the unit square through whichever side it meets first. */
        double to_side = fabs(at.x + copysign(0.5, dx) - from.x) * fabs(dy);
        double to_top = fabs(at.y + copysign(0.5, dy) - from.y) * fabs(dx);
        if (at.y == end.y || (at.x != end.x && to_side < to_top))
            at.x += copysign(1, dx);
        else
            at.y += copysign(1, dy);
        add_step(ring, at);
    }
}

/* As round_run, but the ring steps through the middle of every unit square that it meets. Those depend only
 * on where its edges run, so neighbours match wherever their vertices are. */
static sm_tile_run *trace_ring(const sm_tile_run *ring, double scale, sm_buffer *into)
{
    size_t most = (size_t)(stepped_perimeter(ring) * scale) + 2 * (size_t)ring->count + 3;
    sm_tile_run *out = sm_tile_run_begin(into, most, ring->is_hole);
    if (!out)
        return NULL;
    sm_xy from = { ring->vertices->x * scale, ring->vertices->y * scale };
    out->vertices[out->count++] = (sm_xy){ sm_grid_round(from.x), sm_grid_round(from.y) };
    for (size_t i = 1; i <= ring->count; i++) {
        sm_xy to = ring->vertices[i % ring->count];
        to = (sm_xy){ to.x * scale, to.y * scale };
        trace_edge(out, from, to);
        from = to;
    }
    assert(out->count < most);
    return out;
}

static bool needs_tracing(const sm_cutter *cutter, const sm_tile_run *run, double scale)
{
    if (cutter->row->kind != SM_MVT_POLYGON || !cutter->rule->has_t_junctions)
        return false;
    double perimeter = stepped_perimeter(run) * scale,
           area = fabs(sm_tile_ring_area(run)) / 2 * scale * scale;
    return perimeter < LONGEST_TRACE && area < NARROW_RING * perimeter;
}

static void round_paths(sm_cutter *cutter, double scale)
{
    const sm_thinning *rule = cutter->rule;
    sm_mvt_kind kind = cutter->row->kind;
    sm_span shape = sm_tile_row_shape(cutter->row);
    for (const sm_tile_run *run; (run = sm_tile_run_next(&shape));) {
        sm_tile_run *out = needs_tracing(cutter, run, scale) ? trace_ring(run, scale, &cutter->rounded)
                                                             : round_run(run, scale, &cutter->rounded);
        if (!out)
            return;
        if (kind == SM_MVT_POLYGON)
            simplify_ring(cutter, out);
        else
            simplify(cutter, out, rule->line_tolerance, 2);
        if (kind == SM_MVT_LINE && out->count == 1 && rule->keeps_all)
            put_placeholder(cutter, *run->vertices, scale);
        else
            sm_tile_run_end(&cutter->rounded, out, kind);
    }
}

/* All of a row's points become one run, as they are one command. */
static void round_points(sm_cutter *cutter, double scale)
{
    sm_span shape = sm_tile_row_shape(cutter->row);
    sm_tile_run *out = sm_tile_run_begin(&cutter->rounded, shape.size / sizeof(sm_xy), false);
    if (!out)
        return;
    uint64_t id = cutter->row->id;
    for (const sm_tile_run *run; (run = sm_tile_run_next(&shape)); id += (uint64_t)1 << 40)
        if (sm_thinning_lot(id) < cutter->rule->shares[SM_MVT_POINT])
            out->vertices[out->count++] =
                (sm_xy){ sm_grid_round(run->vertices->x * scale), sm_grid_round(run->vertices->y * scale) };
    sm_tile_run_end(&cutter->rounded, out, SM_MVT_POINT);
}

static bool collapses(const sm_tile_row *row, double scale)
{
    bool is_narrow = sm_grid_round(row->box.xmin * scale) == sm_grid_round(row->box.xmax * scale);
    bool is_flat = sm_grid_round(row->box.ymin * scale) == sm_grid_round(row->box.ymax * scale);
    return row->kind == SM_MVT_POLYGON ? is_narrow || is_flat : is_narrow && is_flat;
}

static sm_status cut_row(sm_cutter *cutter, const sm_tile_row *row, double scale, sm_error *error)
{
    cutter->row = row;
    cutter->is_drawn = false;
    cutter->rounded.size = 0;
    if (row->kind == SM_MVT_POINT) {
        round_points(cutter, scale);
        return cut_rounded(cutter, error);
    }
    if (!sm_thinning_keeps(cutter->rule, row))
        return SM_OK;
    if (!collapses(row, scale)) {
        round_paths(cutter, scale);
        SM_TRY(cut_rounded(cutter, error));
    }
    if (cutter->is_drawn || sm_thinning_lot(row->id) >= cutter->rule->placeholder_shares[row->kind])
        return SM_OK;
    sm_span shape = sm_tile_row_shape(row);
    cutter->rounded.size = 0;
    put_placeholder(cutter, *sm_tile_run_next(&shape)->vertices, scale);
    return cut_rounded(cutter, error);
}

sm_status sm_cutter_cut(sm_cutter *cutter, sm_span rows, sm_spool *out, sm_error *error)
{
    double scale = ldexp(cutter->rule->extent, (int)cutter->zoom);
    cutter->out = out;
    cutter->records.size = cutter->record_count = 0;
    for (const sm_tile_row *row; (row = sm_tile_row_next(&rows));)
        SM_TRY(cut_row(cutter, row, scale, error));
    return flush_records(cutter, error);
}
