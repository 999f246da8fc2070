/* The files that make up one shapefile: those with one stem, in any letter case. */
#ifndef SM_SHAPEFILE_SET_H
#define SM_SHAPEFILE_SET_H

#include "model/reader.h"

typedef enum { SM_SHP, SM_SHX, SM_DBF, SM_PRJ, SM_CPG, SM_DBT, SM_FPT, SM_SHP_ROLES } sm_shp_role;

typedef struct {
    sm_member files[SM_SHP_ROLES];
} sm_shp_set;

/* By the extension. SM_SHP_ROLES if it has none of theirs. */
sm_shp_role sm_shp_role_of(sm_span name);

/* As sm_reader_ops has them. */
sm_status sm_shp_identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error);
sm_status sm_shp_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                            sm_error *error);

/* The dataset's member is any one of the set's files. The set then has a .shp, a .dbf or both. It must not
 * move, and must be closed whatever the result. */
sm_status sm_shp_set_open(sm_shp_set *set, sm_job *job, const sm_dataset *dataset, sm_error *error);

/* Appends the whole of a small file, such as the .prj. An absent one adds nothing. */
sm_status sm_shp_set_read_text(sm_shp_set *set, sm_shp_role role, sm_buffer *into, sm_error *error);

/* After the last read: fails if anything was damaged or has changed. */
sm_status sm_shp_set_finish(sm_shp_set *set, sm_error *error);

void sm_shp_set_close(sm_shp_set *set);

#endif
