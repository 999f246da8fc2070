/* Tools that rewrite a file keep its covering but drop the declaration. A struct with the same names may also
 * be data, such as a box in a photograph. Only the values tell the two apart. */
#ifndef SM_PARQUET_READ_COVERING_H
#define SM_PARQUET_READ_COVERING_H

#include "parquet/read/columns.h"
#include "parquet/read/pages.h"

static inline bool sm_pqr_covering_is_guessed(const sm_pqr_geo *geo)
{
    return geo->box[0] && !geo->box_is_declared;
}

/* Makes `geo` forget a guessed covering that the first rows belie. */
sm_status sm_pqr_sample_covering(sm_job *job, sm_thrift_in *in, const sm_pqr_footer *footer,
                                 const sm_pqr_layout *layout, sm_pqr_geo *geo, sm_error *error);

/* Computes the batch's boxes, and gives the first row whose box is not its geometry's, or else the count of
 * rows. */
size_t sm_pqr_find_other_box(const sm_pqr_leaf *const leaves[4], const sm_pqr_vector *const vectors[4],
                             sm_batch *batch);

/* Reads only the covering's xmin and xmax, to find whether any of a group's rows has them in reverse. */
sm_status sm_pqr_find_crossing(sm_pqr_loader *loader, const sm_pqr_geo *geo, const sm_pqr_layout *layout,
                               const sm_pqr_group *group, bool *crosses, sm_error *error);

#endif
