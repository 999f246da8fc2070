/* How a zoom is made smaller. One number, its level, gives one rule for each layer throughout the zoom.
 *
 * Points and lines are drawn by lot, and long lines have better odds. Polygons are rounded to a coarser grid.
 * On average that keeps their area, so the few small ones that survive stand for the rest. Neighbours are
 * rounded alike, so in a coverage they take the place of those that collapse, and leave no hole. */
#ifndef SM_PMTILES_WRITE_THINNING_H
#define SM_PMTILES_WRITE_THINNING_H

#include "pmtiles/write/survey.h"

#define SM_LEVELS_TO_HALVE 8 /* This many more levels leave about half as much. */
#define SM_LAST_LEVEL 512    /* Nothing is left. */

typedef struct {
    bool keeps_all;                        /* For the highest zoom. */
    bool has_t_junctions;                  /* Neighbours that were rounded by their vertices would part. */
    uint32_t extent;                       /* Of a tile, in units. */
    double line_tolerance, ring_tolerance; /* In units, for simplifying. */
    double shares[SM_MVT_KINDS];
    /* The share of the shapes that are drawn as the smallest of their kind if they collapse. */
    double placeholder_shares[SM_MVT_KINDS];
    double usual_length;
} sm_thinning;

/* Fills in a rule for each layer. */
void sm_thinning_make(const sm_tile_store *store, const sm_polygon_survey *surveys, uint32_t level,
                      bool keeps_all, sm_thinning *rules);

/* A number between 0 and 1 that is the same at every zoom, so that what is shown stays on zooming in. */
static inline double sm_thinning_lot(uint64_t id)
{
    uint64_t bits = (id + 1) * 0x9E3779B97F4A7C15u;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return (double)(int64_t)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}

/* For a line or a polygon. Each point has a lot of its own. */
static inline bool sm_thinning_keeps(const sm_thinning *rule, const sm_tile_row *row)
{
    double share = rule->shares[row->kind];
    if (share < 1 && row->kind == SM_MVT_LINE) {
        double shortness = rule->usual_length / row->magnitude;
        share = pow(share, SM_MIN(SM_MAX(shortness, 0.25), 4));
    }
    return share >= 1 || sm_thinning_lot(row->id) < share;
}

/* The zoom whose units are small beside the data's edges, and beside the gaps between its points. */
uint32_t sm_thinning_detail_zoom(const sm_tile_store *store);

#endif
