#include "shapefile/index.h"

#include "io/read_ahead.h"

#define REBUILT_IN_MEMORY (256 * SM_KIB) /* 32,768 records; the rest of an index spills. */
#define GROUP_BYTES ((uint64_t)SM_SHP_GROUP * SM_SHP_ENTRY)
#define GROUPS_AT_ONCE 8

static uint64_t entries_in(uint64_t size)
{
    return size > SM_SHP_HEADER ? (size - SM_SHP_HEADER) / SM_SHP_ENTRY : 0;
}

sm_status sm_shp_index_open(sm_shp_index *index, sm_job *job, sm_member *shp, sm_member *shx,
                            uint64_t stated_size, sm_error *error)
{
    index->job = job;
    uint8_t header[SM_SHP_HEADER] = { 0 };
    if (shx->size >= sizeof header)
        SM_TRY(sm_member_read(shx, 0, header, sizeof header, error));
    bool has_header = sm_load_u32_big(header) == SM_SHP_FILE_CODE;
    uint64_t listed = entries_in(shx->size), stated = entries_in(2 * (uint64_t)sm_load_u32_big(header + 24));

    if (!has_header || listed != stated) {
        /* A .shx at odds with itself is not trusted if the .shp can do without: where its records follow
         * one another in order, with nothing between them, only one index is possible. */
        bool is_tidy;
        index->rebuilt = sm_spool_on(&job->budget, REBUILT_IN_MEMORY, job->temp_dir);
        SM_TRY(sm_shp_index_rebuild(index, shp, stated_size, &is_tidy, error));
        sm_member_rewind(shp);
        index->stated_count = index->count;
        if (shx->size && is_tidy)
            sm_job_warn(job, "%s: it is damaged or stale, so the .shp is read in order without it",
                        shx->path);
        if (!shx->size || is_tidy)
            return SM_OK;
        sm_spool_clear(&index->rebuilt);
    }
    if (!has_header)
        return sm_fail(error, SM_ERROR_DATA, shx->path,
                       "its header is damaged or truncated; move the .shx away to read the .shp in order");
    index->shx = shx;
    index->count = listed;
    index->stated_count = stated;
    return SM_OK;
}

static sm_status read_block(sm_shp_index *index, sm_range range, sm_error *error)
{
    size_t size = (size_t)(range.end - range.start);
    assert(range.start % SM_SHP_ENTRY == 0 && size % SM_SHP_ENTRY == 0);
    if (index->shx && range.start < (index->block_first + index->block_count) * SM_SHP_ENTRY)
        sm_member_rewind(index->shx);
    index->block_count = 0;
    if (index->shx)
        SM_TRY(sm_member_read(index->shx, SM_SHP_HEADER + range.start, index->block, size, error));
    else
        SM_TRY(sm_spool_read(&index->rebuilt, range.start, index->block, size, error));
    index->block_first = range.start / SM_SHP_ENTRY;
    index->block_count = size / SM_SHP_ENTRY;
    return SM_OK;
}

/* Reads the group's neighbours too, which costs little more. */
static sm_status fill_cache(sm_shp_index *index, size_t group, sm_error *error)
{
    size_t first = group - group % GROUPS_AT_ONCE, end = SM_MIN(first + GROUPS_AT_ONCE, index->cache.count);
    SM_TRY(read_block(index, (sm_range){ first * GROUP_BYTES, end * GROUP_BYTES }, error));
    for (size_t i = first; i < end; i++)
        sm_shp_group_pack(&index->cache.groups[i], index->block + (i - first) * GROUP_BYTES);
    return SM_OK;
}

/* A jump reads few entries, and a scan whole blocks. */
static sm_status load_block(sm_shp_index *index, uint64_t record, sm_error *error)
{
    sm_range held = { index->block_first * SM_SHP_ENTRY,
                      (index->block_first + index->block_count) * SM_SHP_ENTRY };
    sm_range wanted = { record * SM_SHP_ENTRY, (record + 1) * SM_SHP_ENTRY };
    sm_range range = sm_read_ahead_range(held, wanted, index->count * SM_SHP_ENTRY, sizeof index->block);
    size_t group = (size_t)SM_MIN(record / SM_SHP_GROUP, index->cache.count);
    bool is_jump = range.end - range.start < GROUP_BYTES;
    const sm_shp_group *cached = is_jump && group < index->cache.count ? &index->cache.groups[group] : NULL;
    if (!cached || cached->offset == SM_SHP_GROUP_IRREGULAR)
        return read_block(index, range, error);
    if (cached->offset == SM_SHP_GROUP_UNREAD)
        return fill_cache(index, group, error);
    sm_shp_group_unpack(cached, index->block);
    index->block_first = (uint64_t)group * SM_SHP_GROUP;
    index->block_count = SM_SHP_GROUP;
    return SM_OK;
}

sm_status sm_shp_index_view(sm_shp_index *index, uint64_t record, sm_span *entries, sm_error *error)
{
    if (record < index->block_first || record - index->block_first >= index->block_count)
        SM_TRY(load_block(index, record, error));
    size_t passed = (size_t)(record - index->block_first);
    *entries =
        (sm_span){ index->block + passed * SM_SHP_ENTRY, (index->block_count - passed) * SM_SHP_ENTRY };
    return SM_OK;
}

void sm_shp_index_close(sm_shp_index *index)
{
    sm_shp_index_cache_close(&index->cache);
    sm_spool_close(&index->rebuilt);
}

const char *sm_shp_entry_fault(uint32_t size)
{
    switch (size) {
    case SM_SHP_ZEROED:
        return "its entry in the .shx is zeroed; move the .shx away to read the .shp without it";
    case SM_SHP_PAST_END:
        return "the .shp is truncated: this record runs past its end";
    case SM_SHP_MISPLACED:
        return "the record cannot be found, so the .shp or its .shx is damaged";
    case SM_SHP_TOO_LARGE:
        return "the shape is larger than the limit of 2000 MiB";
    default:
        return NULL;
    }
}
