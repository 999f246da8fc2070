/* Ruling out a row group by its statistics. */
#ifndef SM_PARQUET_READ_PRUNE_H
#define SM_PARQUET_READ_PRUNE_H

#include "parquet/read/geo.h"

/* A box that holds all the row group's geometries, if its statistics give one. */
bool sm_pqr_group_box(const sm_pqr_geo *geo, const sm_pqr_layout *layout, const sm_pqr_group *group,
                      sm_box *box);

/* Whether --bbox and the reader's filter can keep any of its rows. `ranges` is scratch, with room for each of
 * the condition's columns. */
bool sm_pqr_group_may_match(const sm_reader *reader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                            const sm_pqr_group *group, sm_value_range *ranges);

#endif
