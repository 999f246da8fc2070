#include "pmtiles/write/thinning.h"

/* Only the highest zoom is ever enlarged much, so at the others a unit may be a quarter of a pixel. */
#define LOWER_EXTENT 2048
#define PLACEHOLDERS 1000    /* For a layer: enough to show where its rows are, at any zoom. */
#define COARSEST_LEVEL 112   /* An extent of 16. From here on, polygons too are drawn by lot. */
#define OVERLAPPING_LEVEL 16 /* The same for those that overlap: an extent of 1,024. */
#define MOST_LINE_TOLERANCE 8
#define UNITS_PER_EDGE 64
#define UNITS_PER_GAP 16384
#define MOST_DETAIL_ZOOM 14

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

void sm_thinning_make(const sm_tile_store *store, const sm_polygon_survey *surveys, uint32_t level,
                      bool keeps_all, sm_thinning *rules)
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
            .has_t_junctions = surveys[i].has_t_junctions && !keeps_all,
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
            thin_kind(rule, kind, SM_MAX(level - spared, 0), surveys[i].overlaps);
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
