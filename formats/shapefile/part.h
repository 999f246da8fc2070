/* One file of a shapefile set, on disk or inside a zip archive. For the job's own thread only. */
#ifndef SM_SHAPEFILE_PART_H
#define SM_SHAPEFILE_PART_H

#include "io/zip.h"
#include "model/job.h"

/* A zeroed part is absent. */
typedef struct {
    sm_job *job;
    char *path; /* For messages. NULL if the set has no such file. */
    uint64_t size;
    sm_zip_member *packed; /* While this is NULL, `file` holds the bytes, and any thread may read it. */
    sm_file file;
    bool is_copy; /* `file` is a temporary one, unpacked from the archive. */
} sm_shp_part;

/* A packed part is unpacked to a temporary file the first time a read goes backwards. */
sm_status sm_shp_part_read(sm_shp_part *part, uint64_t offset, void *into, size_t size, sm_error *error);

/* Lets a packed part be read from its start again with no unpacking. */
void sm_shp_part_rewind(sm_shp_part *part);

/* Makes sure that `file` holds the bytes. */
sm_status sm_shp_part_unpack(sm_shp_part *part, sm_error *error);

/* After the last read: checks the CRC of a packed part, or that a file has not changed. */
sm_status sm_shp_part_finish(sm_shp_part *part, sm_error *error);

void sm_shp_part_close(sm_shp_part *part);

#endif
