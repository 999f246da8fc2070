/* An open shapefile: its files, its headers, and the count of records that they agree on. */
#ifndef SM_SHAPEFILE_LAYER_H
#define SM_SHAPEFILE_LAYER_H

#include "base/bounds.h"
#include "shapefile/index.h"
#include "shapefile/locate.h"
#include "shapefile/set.h"
#include "shapefile/table.h"

typedef struct {
    sm_job *job;
    sm_shp_location location; /* Only if it was opened by a path. */
    sm_shp_set set;
    sm_shp_index index;
    sm_dbf_table table;
    bool has_shapes;
    bool has_rows; /* The table has a row for each record, unless it is truncated. */
    uint64_t count;
    uint8_t header[SM_SHP_HEADER]; /* Of the .shp. */
    uint32_t shape_type;
} sm_shp_layer;

/* Adds the fields to `schema`. The layer must not move, and must be closed
 * whatever the result. */
sm_status sm_shp_layer_open_dataset(sm_shp_layer *layer, sm_job *job, const sm_dataset *dataset,
                                    sm_schema *schema, sm_counts *counts, sm_error *error);

/* The same for the set that `path` and `name` pick, as sm_shp_locate takes them. */
sm_status sm_shp_layer_open(sm_shp_layer *layer, sm_job *job, const char *path, const char *name,
                            sm_schema *schema, sm_counts *counts, sm_error *error);

/* After the last record, which ends at byte `end` of the .shp: checks that nothing was missed. */
sm_status sm_shp_layer_finish(sm_shp_layer *layer, uint64_t end, sm_error *error);

void sm_shp_layer_close(sm_shp_layer *layer, sm_budget *budget);

#endif
