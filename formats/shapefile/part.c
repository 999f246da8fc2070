#include "shapefile/part.h"

#define STEP (128 * SM_KIB) /* Few system calls, yet it stays in cache. */

/* Moves a packed part on to `offset`, and copies what it passes into `file` if `through` is given. */
static sm_status advance(sm_shp_part *part, uint64_t offset, uint8_t *through, sm_error *error)
{
    for (uint64_t at = sm_zip_position(part->packed); at < offset; at += STEP) {
        size_t size = (size_t)SM_MIN(STEP, offset - at);
        SM_TRY(sm_zip_read(part->packed, through, size, error));
        if (through)
            SM_TRY(sm_file_write_at(&part->file, at, (sm_span){ through, size }, error));
        if (size == STEP)
            SM_TRY(sm_job_progress(part->job, "unpacking", 0, (double)at / (double)offset, error));
    }
    return SM_OK;
}

sm_status sm_shp_part_read(sm_shp_part *part, uint64_t offset, void *into, size_t size, sm_error *error)
{
    if (offset > part->size || size > part->size - offset)
        return sm_fail(error, SM_ERROR_DATA, part->path, "the file is truncated; fetch or export it again");
    if (part->packed && offset < sm_zip_position(part->packed))
        SM_TRY(sm_shp_part_unpack(part, error));
    if (!part->packed)
        return sm_file_read_at(&part->file, offset, into, size, error);
    SM_TRY(advance(part, offset, NULL, error));
    return sm_zip_read(part->packed, into, size, error);
}

void sm_shp_part_rewind(sm_shp_part *part)
{
    if (part->packed)
        sm_zip_rewind(part->packed);
}

sm_status sm_shp_part_unpack(sm_shp_part *part, sm_error *error)
{
    if (!part->packed)
        return SM_OK;
    sm_budget *budget = &part->job->budget;
    SM_TRY(sm_file_open_temporary(&part->file, budget, part->job->temp_dir, error));
    uint8_t *through = sm_alloc(budget, STEP);
    if (!through)
        return sm_fail_memory(error);
    sm_zip_rewind(part->packed);
    sm_status status = advance(part, part->size, through, error);
    sm_free(budget, through);
    SM_TRY(status);
    sm_zip_close(part->packed);
    part->packed = NULL;
    part->file.size = part->size;
    part->is_copy = true;
    return SM_OK;
}

sm_status sm_shp_part_finish(sm_shp_part *part, sm_error *error)
{
    if (part->packed)
        return advance(part, part->size, NULL, error);
    return part->path && !part->is_copy ? sm_file_check_unchanged(&part->file, error) : SM_OK;
}

void sm_shp_part_close(sm_shp_part *part)
{
    sm_zip_close(part->packed);
    sm_file_close(&part->file);
    if (part->path)
        sm_free(&part->job->budget, part->path);
    *part = (sm_shp_part){ 0 };
}
