#include "io/member.h"

#include "io/file_source.h"
#include "io/path.h"

#define STEP (128 * SM_KIB) /* Few system calls, yet it stays in cache. */

/* Moves a packed member on to `offset`, and copies what it passes into `file` if `through` is given. */
static sm_status advance(sm_member *member, uint64_t offset, uint8_t *through, sm_error *error)
{
    for (uint64_t at = sm_zip_position(member->packed); at < offset; at += STEP) {
        size_t size = (size_t)SM_MIN(STEP, offset - at);
        SM_TRY(sm_zip_read(member->packed, through, size, error));
        if (through)
            SM_TRY(sm_file_write_at(&member->file, at, (sm_span){ through, size }, error));
        if (size == STEP)
            SM_TRY(member->space.progress(member->space.context, (double)at / (double)offset, error));
    }
    return SM_OK;
}

sm_status sm_member_read(sm_member *member, uint64_t offset, void *into, size_t size, sm_error *error)
{
    if (offset > member->size || size > member->size - offset)
        return sm_fail(error, SM_ERROR_DATA, member->path, "the file is truncated; fetch or export it again");
    if (member->packed && offset < sm_zip_position(member->packed))
        SM_TRY(sm_member_unpack(member, error));
    if (!member->packed)
        return sm_file_read_at(&member->file, offset, into, size, error);
    SM_TRY(advance(member, offset, NULL, error));
    return sm_zip_read(member->packed, into, size, error);
}

void sm_member_rewind(sm_member *member)
{
    if (member->packed)
        sm_zip_rewind(member->packed);
}

static sm_status fill_copy(sm_member *member, sm_error *error)
{
    uint8_t *through = sm_alloc(member->space.budget, STEP);
    if (!through)
        return sm_fail_memory(error);
    sm_zip_rewind(member->packed);
    sm_status status = advance(member, member->size, through, error);
    sm_free(member->space.budget, through);
    SM_TRY(status);
    sm_zip_close(member->packed);
    member->packed = NULL;
    return sm_file_inspect_again(&member->file, error);
}

sm_status sm_member_unpack(sm_member *member, sm_error *error)
{
    sm_budget *budget = member->space.budget;
    if (!member->packed)
        return SM_OK;
    SM_TRY(sm_file_open_temporary(&member->file, budget, member->space.temp_dir, error));
    SM_TRY(fill_copy(member, error));
    char *path = sm_copy_text(budget, sm_span_of(member->path)); /* Faults in the copy are the member's. */
    if (!path)
        return sm_fail_memory(error);
    sm_free(budget, member->file.path);
    member->file.path = path;
    return SM_OK;
}

static sm_status open_copy_of_source(sm_member *member, sm_error *error)
{
    sm_file_source *source = member->file.source;
    const char *path;
    SM_TRY(source->ops->copy(source, &path, error));
    sm_file_close(&member->file);
    return sm_file_open(&member->file, member->space.budget, path, SM_FILE_READ, error);
}

sm_status sm_member_unpack_named(sm_member *member, sm_error *error)
{
    if (member->file.source)
        return open_copy_of_source(member, error);
    if (!member->packed)
        return SM_OK;
    SM_TRY(sm_file_open_named_temporary(&member->file, member->space.budget, member->space.temp_dir, error));
    member->has_named_copy = true;
    return fill_copy(member, error);
}

void sm_member_drop_name(sm_member *member)
{
    if (member->has_named_copy)
        sm_path_remove(member->file.path);
    member->has_named_copy = false;
}

sm_status sm_member_finish(sm_member *member, sm_error *error)
{
    if (!member->path)
        return SM_OK;
    if (member->packed)
        SM_TRY(advance(member, member->size, NULL, error));
    return sm_file_check_unchanged(member->archive ? member->archive : &member->file, error);
}

void sm_member_close(sm_member *member)
{
    sm_member_drop_name(member);
    sm_zip_close(member->packed);
    sm_file_close(&member->file);
    if (member->path)
        sm_free(member->space.budget, member->path);
    *member = (sm_member){ 0 };
}
