/* Ruling out a row group by its statistics. */
#ifndef SM_PARQUET_READ_PRUNE_H
#define SM_PARQUET_READ_PRUNE_H

#include "parquet/read/geo.h"

/* A box that holds all the row group's geometries, if its statistics give one. */
bool sm_pqr_group_box(const sm_pqr_geo *geo, const sm_pqr_layout *layout, const sm_pqr_group *group,
                      sm_box *box);

/* A row that crosses the antimeridian may have an xmin above its xmax, and then lies outside the group's box.
 * This is false if the statistics and the file's metadata leave no room for such a row. */
bool sm_pqr_group_may_cross(const sm_reader *reader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                            const sm_pqr_group *group);

/* Whether --bbox and the reader's filter can keep any of its rows, given whether one `crosses`. `ranges` is
 * scratch, with room for each of the condition's columns. */
bool sm_pqr_group_may_match(const sm_reader *reader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                            const sm_pqr_group *group, bool crosses, sm_value_range *ranges);

#endif
