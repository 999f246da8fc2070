/* Finding the one shapefile that a path means, without the table of formats. That keeps a program small if it
 * only uses the cursor. */
#ifndef SM_SHAPEFILE_LOCATE_H
#define SM_SHAPEFILE_LOCATE_H

#include "model/dataset.h"

/* A zeroed one may be closed. */
typedef struct {
    sm_dataset dataset;
    sm_container *archive;
    sm_buffer member;
} sm_shp_location;

/* `path` is one of a set's files, or an archive or a folder in which `layer`, or NULL, picks the set. It must
 * outlive the location. Close that whatever the result, and after the set. */
sm_status sm_shp_locate(sm_shp_location *location, sm_job *job, const char *path, const char *layer,
                        sm_error *error);
void sm_shp_location_close(sm_shp_location *location);

#endif
