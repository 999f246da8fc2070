#include "pmtiles/write/thinning.h"

/* Only the highest zoom is ever enlarged much, so at the others a unit may be a quarter of a pixel. */
#define LOWER_EXTENT 2048
#define PLACEHOLDERS 1000    /* For a layer: enough to show where its rows are, at any zoom. */
#define COARSEST_LEVEL 112   /* An extent of 16. From here on, polygons too are drawn by lot. */
#define OVERLAPPING_LEVEL 16 /* The same for those that overlap: an extent of 1,024. */
#define MOST_LINE_TOLERANCE 8
#define SAMPLES 32
#define UNITS_PER_EDGE 64
#define UNITS_PER_GAP 16384
#define MOST_DETAIL_ZOOM 14

/* ---- Overlaps ---- */

typedef struct {
    sm_xy centre;
    uint64_t id;
    double depth; /* How many other polygons are likely to cover it. */
} sample;

typedef struct {
    sample samples[SAMPLES];
    size_t count;
    uint64_t seen;
} sampling;

static void take_sample(sampling *layer, const sm_tile_row *row, uint64_t polygons)
{
    if (layer->seen++ * SAMPLES / polygons >= layer->count)
        layer->samples[layer->count++] =
            (sample){ .centre = { (row->box.xmin + row->box.xmax) / 2, (row->box.ymin + row->box.ymax) / 2 },
                      .id = row->id };
}

static void cover_samples(sampling *layer, const sm_tile_row *row)
{
    const sm_box *box = &row->box;
    for (sample *one = layer->samples; one < layer->samples + layer->count; one++)
        if ((box->xmin < one->centre.x) & (one->centre.x < box->xmax) && box->ymin < one->centre.y &&
            one->centre.y < box->ymax && one->id != row->id)
            one->depth += SM_MIN(row->magnitude / ((box->xmax - box->xmin) * (box->ymax - box->ymin)), 1);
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
                cover_samples(&layers[layer], row);
        }
        SM_TRY(sm_job_progress(job, "tiling", 0, -1, error));
    }
}

sm_status sm_thinning_find_overlaps(sm_job *job, const sm_tile_store *store, bool *overlaps, sm_error *error)
{
    sampling *layers = sm_alloc_array(&job->budget, store->layer_count, sizeof *layers);
    sm_journal_entry entry = { .payload = sm_buffer_on(&job->budget) };
    sm_status status =
        layers ? scan_polygons(job, store, &entry, layers, true, error) : sm_fail_memory(error);
    if (status == SM_OK)
        status = scan_polygons(job, store, &entry, layers, false, error);
    for (size_t i = 0; status == SM_OK && i < store->layer_count; i++) {
        size_t deep = 0;
        for (size_t j = 0; j < layers[i].count; j++)
            deep += layers[i].samples[j].depth > 2;
        overlaps[i] = 2 * deep > layers[i].count;
    }
    sm_buffer_free(&entry.payload);
    sm_free(&job->budget, layers);
    return status;
}

/* ---- Rules ---- */

static double share_at(double level)
{
    return exp2(-level / SM_LEVELS_TO_HALVE);
}

static void thin_kind(sm_thinning *rule, sm_mvt_kind kind, double level, bool overlaps)
{
    rule->placeholder_shares[kind] *= share_at(level);
    if (kind == SM_MVT_LINE)
        rule->line_tolerance = SM_MIN(1 / sqrt(share_at(level)), MOST_LINE_TOLERANCE);
    if (kind == SM_MVT_POLYGON) {
        double grid_level = SM_MIN(level, overlaps ? OVERLAPPING_LEVEL : COARSEST_LEVEL);
        rule->extent = (uint32_t)(rule->extent * sqrt(share_at(grid_level)) + 0.5);
        level -= grid_level;
    }
    rule->shares[kind] = share_at(level);
}

void sm_thinning_make(const sm_tile_store *store, const bool *overlaps, uint32_t level, bool keeps_all,
                      sm_thinning *rules)
{
    uint64_t most_bytes = 0;
    for (size_t i = 0; i < store->layer_count; i++)
        for (size_t kind = 0; kind < SM_MVT_KINDS; kind++)
            most_bytes = SM_MAX(most_bytes, sm_tile_store_layer(store, i)->statistics.bytes[kind]);
    for (size_t i = 0; i < store->layer_count; i++) {
        const sm_tile_statistics *layer = &sm_tile_store_layer(store, i)->statistics;
        sm_thinning *rule = &rules[i];
        *rule = (sm_thinning){
            .keeps_all = keeps_all,
            .extent = keeps_all ? SM_MVT_USUAL_EXTENT : LOWER_EXTENT,
            .usual_length =
                exp2((double)layer->line_logs / (double)SM_MAX(layer->counts[SM_MVT_LINE], 1) + 0.5)
        };
        for (sm_mvt_kind kind = SM_MVT_POINT; kind <= SM_MVT_POLYGON && level < SM_LAST_LEVEL; kind++) {
            if (!layer->counts[kind])
                continue;
            /* A small layer is spared until the largest has been brought down to its size. */
            double spared = SM_LEVELS_TO_HALVE * log2((double)most_bytes / (double)layer->bytes[kind]);
            rule->placeholder_shares[kind] = keeps_all ? 1 : PLACEHOLDERS / (double)layer->counts[kind];
            thin_kind(rule, kind, SM_MAX(level - spared, 0), overlaps[i]);
        }
        /* On a grid that is coarser than usual, a whole unit would show. */
        rule->ring_tolerance = keeps_all ? 0 : (double)rule->extent / LOWER_EXTENT;
        rule->line_tolerance *= rule->ring_tolerance;
    }
}

uint32_t sm_thinning_detail_zoom(const sm_tile_store *store)
{
    double unit = 1;
    for (size_t i = 0; i < store->layer_count; i++) {
        const sm_tile_statistics *layer = &sm_tile_store_layer(store, i)->statistics;
        if (sm_box_is_empty(&layer->box))
            continue;
        double span = SM_MAX(layer->box.xmax - layer->box.xmin, layer->box.ymax - layer->box.ymin);
        unit = SM_MIN(unit, span / sqrt((double)SM_MAX(layer->counts[SM_MVT_POINT], 1)) / UNITS_PER_GAP);
        if (layer->edges)
            unit = SM_MIN(unit, exp2((double)layer->edge_logs / (double)layer->edges + 0.5) / UNITS_PER_EDGE);
    }
    uint32_t zoom = 0;
    while (zoom < MOST_DETAIL_ZOOM && ldexp(unit, (int)zoom) * SM_MVT_USUAL_EXTENT < 1)
        zoom++;
    return zoom;
}
