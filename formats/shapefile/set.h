/* Finding the files that make up one shapefile, in any letter case, in a folder or in a zip archive. */
#ifndef SM_SHAPEFILE_SET_H
#define SM_SHAPEFILE_SET_H

#include "model/reader.h"
#include "shapefile/part.h"

typedef enum { SM_SHP, SM_SHX, SM_DBF, SM_PRJ, SM_CPG, SM_DBT, SM_FPT, SM_SHP_ROLES } sm_shp_role;

typedef struct {
    sm_file archive; /* Closed unless the set is zipped. */
    sm_shp_part parts[SM_SHP_ROLES];
} sm_shp_set;

/* `path` is one of the set's files, or an archive or folder in which `layer`, or NULL, picks the set. The set
 * then has a .shp, a .dbf or both. It must not move, and must be closed whatever the result. */
sm_status sm_shp_set_open(sm_shp_set *set, sm_job *job, const char *path, const char *layer, sm_error *error);

/* Appends the whole of a small file, such as the .prj. An absent one adds nothing. */
sm_status sm_shp_set_read_text(sm_shp_set *set, sm_shp_role role, sm_buffer *into, sm_error *error);

uint64_t sm_shp_set_stamp(const sm_shp_set *set);

/* After the last read: fails if anything was damaged or has changed. */
sm_status sm_shp_set_finish(sm_shp_set *set, sm_error *error);

void sm_shp_set_close(sm_shp_set *set);

#endif
