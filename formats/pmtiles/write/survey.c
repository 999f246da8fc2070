#include "pmtiles/write/survey.h"

#define SAMPLES 32
#define NEAR_SHARE 0.01 /* Of an edge's length. A neighbour that is this close counts as touching it. */

typedef struct {
    uint64_t id;
    sm_xy centre;
    double depth; /* How many other polygons are likely to cover the centre. */

    sm_xy ends[2], middle; /* Of one of its edges. */
    double near;
    bool is_shared;    /* A neighbour's edge passes through the middle. */
    bool has_junction; /* That edge has other ends. */
} sample;

typedef struct {
    sample samples[SAMPLES];
    size_t count;
    uint64_t seen;
} sampling;

static double distance_between(sm_xy a, sm_xy b)
{
    return sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

/* Takes the edge that lies a `share` of the way round, so that long ones are likelier. */
static void choose_edge(sample *one, const sm_tile_run *ring, double share)
{
    double left = 0;
    for (size_t i = 0; i < ring->count; i++)
        left += share * distance_between(ring->vertices[i], ring->vertices[(i + 1) % ring->count]);
    for (size_t i = 0; i < ring->count && left >= 0; i++) {
        one->ends[0] = ring->vertices[i];
        one->ends[1] = ring->vertices[(i + 1) % ring->count];
        left -= distance_between(one->ends[0], one->ends[1]);
    }
    one->middle = (sm_xy){ (one->ends[0].x + one->ends[1].x) / 2, (one->ends[0].y + one->ends[1].y) / 2 };
    one->near = NEAR_SHARE * distance_between(one->ends[0], one->ends[1]);
}

static void take_sample(sampling *layer, const sm_tile_row *row, uint64_t polygons)
{
    if (layer->seen++ * SAMPLES / polygons < layer->count)
        return;
    sample *one = &layer->samples[layer->count++];
    sm_span shape = sm_tile_row_shape(row);
    *one = (sample){ .id = row->id,
                     .centre = { (row->box.xmin + row->box.xmax) / 2, (row->box.ymin + row->box.ymax) / 2 } };
    choose_edge(one, sm_tile_run_next(&shape), (double)(layer->count * 13 % SAMPLES) / SAMPLES);
}

static bool passes_middle(const sample *one, sm_xy from, sm_xy to)
{
    double dx = to.x - from.x, dy = to.y - from.y, x = one->middle.x - from.x, y = one->middle.y - from.y;
    double squared = dx * dx + dy * dy, along = x * dx + y * dy, across = x * dy - y * dx;
    return along >= 0 && along <= squared && across * across < one->near * one->near * squared;
}

static bool is_end(const sample *one, sm_xy vertex)
{
    return distance_between(vertex, one->ends[0]) < one->near ||
           distance_between(vertex, one->ends[1]) < one->near;
}

static void compare_edges(sample *one, sm_span shape)
{
    for (const sm_tile_run *ring; (ring = sm_tile_run_next(&shape));) {
        sm_xy last = ring->vertices[ring->count - 1];
        for (size_t i = 0; i < ring->count; last = ring->vertices[i++]) {
            if (!passes_middle(one, last, ring->vertices[i]))
                continue;
            one->is_shared = true;
            one->has_junction |= !is_end(one, last) || !is_end(one, ring->vertices[i]);
        }
    }
}

static bool is_within(const sm_box *box, sm_xy point, double margin)
{
    return (box->xmin < point.x + margin) & (point.x - margin < box->xmax) && box->ymin < point.y + margin &&
           point.y - margin < box->ymax;
}

static void compare_samples(sampling *layer, const sm_tile_row *row)
{
    const sm_box *box = &row->box;
    for (sample *one = layer->samples; one < layer->samples + layer->count; one++) {
        if (is_within(box, one->centre, 0) && one->id != row->id)
            one->depth += SM_MIN(row->magnitude / ((box->xmax - box->xmin) * (box->ymax - box->ymin)), 1);
        if (is_within(box, one->middle, one->near) && one->id != row->id && !one->is_shared)
            compare_edges(one, sm_tile_row_shape(row));
    }
}

static sm_status scan_polygons(sm_job *job, const sm_tile_store *store, sm_journal_entry *entry,
                               sampling *layers, bool takes_samples, sm_error *error)
{
    entry->end = 0;
    for (sm_span rows;;) {
        SM_TRY(sm_tile_store_next(store, SM_STORED_ROWS, entry, &rows, error));
        if (!rows.data)
            return SM_OK;
        size_t layer = (size_t)((const sm_stored_rows *)(const void *)entry->payload.data)->layer;
        uint64_t polygons = sm_tile_store_layer(store, layer)->statistics.counts[SM_MVT_POLYGON];
        for (const sm_tile_row *row; (row = sm_tile_row_next(&rows));) {
            if (row->kind == SM_MVT_POLYGON && takes_samples)
                take_sample(&layers[layer], row, polygons);
            else if (row->kind == SM_MVT_POLYGON)
                compare_samples(&layers[layer], row);
        }
        SM_TRY(sm_job_progress(job, "tiling", 0, -1, error));
    }
}

static sm_polygon_survey judge(const sampling *layer)
{
    size_t deep = 0, shared = 0, junctions = 0;
    for (const sample *one = layer->samples; one < layer->samples + layer->count; one++) {
        deep += one->depth > 2;
        shared += one->is_shared;
        junctions += one->has_junction;
    }
    bool overlaps = 2 * deep > layer->count;
    return (sm_polygon_survey){ .overlaps = overlaps,
                                .has_t_junctions = !overlaps && 3 * shared > layer->count && junctions > 1 };
}

sm_status sm_survey_polygons(sm_job *job, const sm_tile_store *store, sm_polygon_survey *surveys,
                             sm_error *error)
{
    uint64_t polygons = 0;
    for (size_t i = 0; i < store->layer_count; i++)
        polygons += sm_tile_store_layer(store, i)->statistics.counts[SM_MVT_POLYGON];
    if (!polygons)
        return SM_OK;
    sampling *layers = sm_alloc_array(&job->budget, store->layer_count, sizeof *layers);
    sm_journal_entry entry = { .payload = sm_buffer_on(&job->budget) };
    sm_status status =
        layers ? scan_polygons(job, store, &entry, layers, true, error) : sm_fail_memory(error);
    if (status == SM_OK)
        status = scan_polygons(job, store, &entry, layers, false, error);
    for (size_t i = 0; status == SM_OK && i < store->layer_count; i++)
        surveys[i] = judge(&layers[i]);
    sm_buffer_free(&entry.payload);
    sm_free(&job->budget, layers);
    return status;
}
