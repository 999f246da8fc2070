/* Where each record lies in the .shp: from the .shx, or from a walk of the .shp if there is none. */
#ifndef SM_SHAPEFILE_INDEX_H
#define SM_SHAPEFILE_INDEX_H

#include "io/spool.h"
#include "model/dataset.h"
#include "shapefile/index_cache.h"
#include "shapefile/shape.h"

#define SM_SHP_MAX_SIZE ((uint64_t)UINT32_MAX * 2 + 2) /* As far as a .shx can point. */
#define SM_SHP_MAX_RECORD ((uint64_t)2000 * SM_MIB)

typedef struct {
    sm_job *job;
    sm_member *shx; /* NULL if the entries are in `rebuilt`. */
    sm_spool rebuilt;
    uint64_t count, stated_count; /* By the size of the .shx, and by its header. */
    sm_shp_index_cache cache;     /* Opened by a user who will jump. */
    uint64_t block_first;
    size_t block_count;
    uint8_t block[4096 * SM_SHP_ENTRY];
} sm_shp_index;

/* `stated_size` is what the header of the .shp says. Close the index whatever the result. */
sm_status sm_shp_index_open(sm_shp_index *index, sm_job *job, sm_member *shp, sm_member *shx,
                            uint64_t stated_size, sm_error *error);

/* Fills `rebuilt` and `count` by walking the .shp. A tidy one is just records 1 to N, back to back. */
sm_status sm_shp_index_rebuild(sm_shp_index *index, sm_member *shp, uint64_t stated_size, bool *is_tidy,
                               sm_error *error);

/* The entries from `record` (below `count`) on: at least one, valid until the next call. */
sm_status sm_shp_index_view(sm_shp_index *index, uint64_t record, sm_span *entries, sm_error *error);

void sm_shp_index_close(sm_shp_index *index);

/* What stands for the size of a record that has no bytes to read. */
enum { SM_SHP_EMPTY, SM_SHP_ZEROED, SM_SHP_PAST_END, SM_SHP_MISPLACED, SM_SHP_TOO_LARGE };

typedef struct {
    uint64_t offset;
    uint32_t size; /* With the record's header; or, if less than that header, one of the values above. */
} sm_shp_entry;

static inline sm_shp_entry sm_shp_entry_of(const uint8_t *entry, uint64_t shp_size)
{
    uint64_t offset = 2 * (uint64_t)sm_load_u32_big(entry);
    uint64_t size = SM_SHP_RECORD_HEADER + 2 * (uint64_t)sm_load_u32_big(entry + 4);
    if (offset < SM_SHP_HEADER)
        size = size == SM_SHP_RECORD_HEADER ? SM_SHP_ZEROED : SM_SHP_MISPLACED;
    else if (offset + size > shp_size) /* Some writers count the header twice. */
        size = offset + size == shp_size + SM_SHP_RECORD_HEADER && size >= 2 * SM_SHP_RECORD_HEADER + 4
                   ? size - SM_SHP_RECORD_HEADER
                   : SM_SHP_PAST_END;
    return (sm_shp_entry){ offset, size > SM_SHP_MAX_RECORD ? SM_SHP_TOO_LARGE : (uint32_t)size };
}

/* What is wrong with a record whose size is below SM_SHP_RECORD_HEADER, or NULL if it is merely null. */
const char *sm_shp_entry_fault(uint32_t size);

#endif
