/* How a layer's polygons lie to each other, as a sample of them shows. */
#ifndef SM_PMTILES_WRITE_SURVEY_H
#define SM_PMTILES_WRITE_SURVEY_H

#include "model/job.h"
#include "pmtiles/write/store.h"

typedef struct {
    bool overlaps; /* They mostly lie on top of each other, which no grid would thin. */
    /* They are a coverage in which vertices often lie in the middle of a neighbour's edge. */
    bool has_t_junctions;
} sm_polygon_survey;

/* Fills in one for each layer. */
sm_status sm_survey_polygons(sm_job *job, const sm_tile_store *store, sm_polygon_survey *surveys,
                             sm_error *error);

#endif
