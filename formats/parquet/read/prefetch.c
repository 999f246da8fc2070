#include "parquet/read/prefetch.h"

#include "io/file_source.h"

#define BYTES_AHEAD (32 * SM_MIB)
#define CHUNKS_AHEAD 512

static bool is_fetched(const sm_pqr_prefetch *prefetch, const sm_pqr_group *group, size_t leaf)
{
    return !group->chunks[leaf].is_elsewhere && prefetch->wants_leaf(prefetch->context, leaf);
}

static sm_status announce_next_group(sm_pqr_prefetch *prefetch, sm_error *error)
{
    const sm_pqr_group *group = &prefetch->ahead;
    SM_TRY(sm_pqr_group_next(prefetch->in, prefetch->footer, &prefetch->ahead, error));
    if (!group->rows || !prefetch->wants_group(prefetch->context, group))
        return SM_OK;
    for (size_t leaf = 0; leaf < group->chunk_count; leaf++) {
        if (!is_fetched(prefetch, group, leaf))
            continue;
        sm_file_advise(prefetch->in->file, SM_READS_SOON, group->chunks[leaf].start,
                       group->chunks[leaf].size);
        prefetch->bytes += group->chunks[leaf].size;
        prefetch->chunks++;
    }
    return SM_OK;
}

sm_status sm_pqr_prefetch_from(sm_pqr_prefetch *prefetch, const sm_pqr_group *group, bool looks_ahead,
                               sm_error *error)
{
    const sm_file *file = prefetch->in->file;
    sm_pqr_group *ahead = &prefetch->ahead;
    if (!file->source)
        return SM_OK;
    if (!ahead->chunks) {
        *ahead = (sm_pqr_group){ .chunk_count = group->chunk_count, .bounds = sm_buffer_on(file->budget) };
        if (!(ahead->chunks = sm_alloc_array(file->budget, group->chunk_count + 1, sizeof *ahead->chunks)))
            return sm_fail_memory(error);
    }
    while (ahead->number < group->number)
        SM_TRY(announce_next_group(prefetch, error));
    uint64_t start = file->size;
    for (size_t leaf = 0; leaf < group->chunk_count; leaf++) {
        if (!is_fetched(prefetch, group, leaf))
            continue;
        start = SM_MIN(start, group->chunks[leaf].start);
        prefetch->bytes -= group->chunks[leaf].size;
        prefetch->chunks--;
    }
    sm_file_advise(file, SM_READS_NO_MORE, 0, start);
    /* Small groups are announced many at a time, so that their ranges can be joined. */
    if (!looks_ahead || prefetch->bytes > BYTES_AHEAD / 2 || prefetch->chunks > CHUNKS_AHEAD / 2)
        return SM_OK;
    while (ahead->number < prefetch->footer->group_count && prefetch->bytes < BYTES_AHEAD &&
           prefetch->chunks < CHUNKS_AHEAD)
        SM_TRY(announce_next_group(prefetch, error));
    return SM_OK;
}

void sm_pqr_prefetch_free(sm_pqr_prefetch *prefetch)
{
    if (!prefetch->ahead.chunks)
        return;
    sm_free(prefetch->ahead.bounds.budget, prefetch->ahead.chunks);
    sm_buffer_free(&prefetch->ahead.bounds);
}
