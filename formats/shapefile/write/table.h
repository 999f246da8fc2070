/* The .dbf, from the blocks in which its cells have waited. */
#ifndef SM_SHAPEFILE_WRITE_TABLE_H
#define SM_SHAPEFILE_WRITE_TABLE_H

#include "io/spool.h"
#include "shapefile/write/fields.h"
#include "shapefile/write/files.h"

/* A block is a u32 of rows, a u32 for each field with the size of its cells, and those. `plan` is settled. */
sm_status sm_dbf_write_table(sm_new_set *set, const sm_dbf_plan *plan, const sm_spool *blocks, uint64_t rows,
                             sm_error *error);

#endif
