/* The directory at the end of a zip archive. */
#include "io/zip.h"

#include "io/file_source.h"

#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define ENTRY_SIZE 46
#define MAX_FIELD 65535 /* A name, a list of extras or a comment. */
#define SCRATCH_SIZE (ENTRY_SIZE + 2 * MAX_FIELD)

typedef struct {
    uint64_t offset, size;
} directory;

static sm_status fail_damaged(const sm_file *archive, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, archive->path,
                   "the zip archive's directory is damaged; fetch or make the archive again");
}

static sm_status find_directory(const sm_file *archive, uint8_t *tail, directory *found, sm_error *error)
{
    size_t size = (size_t)SM_MIN(archive->size, LOCATOR_SIZE + END_SIZE + MAX_FIELD);
    sm_file_advise(archive, SM_READS_AGAIN, archive->size - size, size);
    SM_TRY(sm_file_read_at(archive, archive->size - size, tail, size, error));
    size_t after = size;
    for (; after >= END_SIZE; after--) {
        const uint8_t *end = tail + after - END_SIZE;
        if (!memcmp(end, "PK\5\6", 4) && sm_load_u16(end + 20) <= size - after)
            break;
    }
    if (after < END_SIZE)
        return sm_fail(error, SM_ERROR_DATA, archive->path,
                       "the zip archive has no directory, so it is probably truncated; fetch it again");

    const uint8_t *end = tail + after - END_SIZE;
    uint32_t disk = sm_load_u16(end + 4);
    *found = (directory){ sm_load_u32(end + 16), sm_load_u32(end + 12) };
    if (after >= END_SIZE + LOCATOR_SIZE && !memcmp(end - LOCATOR_SIZE, "PK\6\7", 4)) {
        uint8_t end64[END64_SIZE];
        uint64_t offset = sm_load_u64(end - LOCATOR_SIZE + 8);
        if (offset > archive->size || archive->size - offset < sizeof end64)
            return fail_damaged(archive, error);
        SM_TRY(sm_file_read_at(archive, offset, end64, sizeof end64, error));
        if (memcmp(end64, "PK\6\6", 4) != 0)
            return fail_damaged(archive, error);
        disk = sm_load_u32(end64 + 16);
        *found = (directory){ sm_load_u64(end64 + 48), sm_load_u64(end64 + 40) };
    }
    if (disk)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, archive->path,
                       "the zip archive is split over several files; unpack it first");
    if (found->offset > archive->size || found->size > archive->size - found->offset)
        return fail_damaged(archive, error);
    return SM_OK;
}

/* A figure too large for its 32 bits stands in the ZIP64 extra, in this order. */
static void widen_entry(sm_zip_entry *entry, sm_span extras)
{
    uint64_t *figures[] = { &entry->size, &entry->packed_size, &entry->header_offset };
    sm_span head, extra, figure;
    while (sm_span_take(&extras, 1, 4, &head) && sm_span_take(&extras, sm_load_u16(head.data + 2), 1, &extra))
        for (size_t i = 0; i < SM_COUNT(figures) && sm_load_u16(head.data) == 1; i++)
            if (*figures[i] == UINT32_MAX && sm_span_take(&extra, 1, 8, &figure))
                *figures[i] = sm_load_u64(figure.data);
}

static sm_status walk_directory(const sm_file *archive, uint8_t *scratch, sm_zip_visit visit, void *context,
                                sm_error *error)
{
    directory rest;
    SM_TRY(find_directory(archive, scratch, &rest, error));
    sm_file_advise(archive, SM_READS_AGAIN, rest.offset, rest.size);
    while (rest.size >= ENTRY_SIZE) { /* Not by the count of entries, which some writers let wrap. */
        SM_TRY(sm_file_read_at(archive, rest.offset, scratch, ENTRY_SIZE, error));
        size_t name_size = sm_load_u16(scratch + 28), extras_size = sm_load_u16(scratch + 30);
        size_t size = ENTRY_SIZE + name_size + extras_size + sm_load_u16(scratch + 32);
        if (memcmp(scratch, "PK\1\2", 4) != 0 || size > rest.size)
            return fail_damaged(archive, error);
        uint8_t *name = scratch + ENTRY_SIZE;
        SM_TRY(sm_file_read_at(archive, rest.offset + ENTRY_SIZE, name, name_size + extras_size, error));
        sm_zip_entry entry = { .flags = sm_load_u16(scratch + 8),
                               .method = sm_load_u16(scratch + 10),
                               .crc = sm_load_u32(scratch + 16),
                               .packed_size = sm_load_u32(scratch + 20),
                               .size = sm_load_u32(scratch + 24),
                               .header_offset = sm_load_u32(scratch + 42) };
        widen_entry(&entry, (sm_span){ name + name_size, extras_size });
        SM_TRY(visit(context, (sm_span){ name, name_size }, &entry, error));
        rest = (directory){ rest.offset + size, rest.size - size };
    }
    return SM_OK;
}

sm_status sm_zip_list(const sm_file *archive, sm_zip_visit visit, void *context, sm_error *error)
{
    uint8_t *scratch = sm_alloc(archive->budget, SCRATCH_SIZE);
    if (!scratch)
        return sm_fail_memory(error);
    sm_status status = walk_directory(archive, scratch, visit, context, error);
    sm_free(archive->budget, scratch);
    return status;
}
