/* One member of a zip archive, stored or deflated. */
#include "io/zip.h"

#include "base/crc32.h"
#include "base/deflate64.h"
#include "base/inflater.h"
#include "io/file_source.h"

enum { STORED = 0, DEFLATED = 8, DEFLATED_64 = 9 };

#define FLAG_ENCRYPTED 1
#define HEADER_SIZE 30
#define MAX_DEFLATE_RATIO 1032
#define MAX_DEFLATE_64_RATIO 29128
#define MAX_STEP (256 * SM_KIB) /* The CRC then finds the bytes still in cache. */

struct sm_zip_member {
    sm_budget *budget;
    const sm_file *archive;
    const char *path;
    sm_zip_entry entry;
    uint64_t data_offset, packed_position, position;
    uint32_t crc;
    sm_inflater *inflater;
    sm_deflate64 *deflate64;
    sm_error failure; /* Of a read that was made for that. */
    sm_span unread;   /* Of `packed`. */
    uint8_t packed[32 * SM_KIB], passed[8 * SM_KIB];
};

static sm_status fail_damaged(const char *path, const char *sign, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, path,
                   "this zip member is damaged: %s; fetch or make the archive again", sign);
}

static const char *method_name(unsigned method)
{
    switch (method) {
    case 12:
        return "bzip2";
    case 14:
        return "LZMA";
    case 93:
        return "zstd";
    case 95:
        return "xz";
    default:
        return "a method other than deflate";
    }
}

static sm_status locate_data(const sm_file *archive, const sm_zip_entry *entry, const char *path,
                             uint64_t *offset, sm_error *error)
{
    if (entry->flags & FLAG_ENCRYPTED)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, path,
            "this zip member is encrypted, and encryption is not supported; unpack the archive first");
    if (entry->method != STORED && entry->method != DEFLATED && entry->method != DEFLATED_64)
        return sm_fail(
            error, SM_ERROR_UNSUPPORTED, path,
            "this zip member is compressed with %s, which is not supported; unpack the archive first",
            method_name(entry->method));
    uint8_t header[HEADER_SIZE];
    if (entry->header_offset > archive->size || archive->size - entry->header_offset < sizeof header)
        return fail_damaged(path, "it starts past the end of the archive", error);
    SM_TRY(sm_file_read_at(archive, entry->header_offset, header, sizeof header, error));
    *offset = entry->header_offset + HEADER_SIZE + sm_load_u16(header + 26) + sm_load_u16(header + 28);
    if (memcmp(header, "PK\3\4", 4) != 0)
        return fail_damaged(path, "its header is missing", error);
    if (*offset > archive->size || entry->packed_size > archive->size - *offset)
        return fail_damaged(path, "it is truncated", error);
    if (entry->method == STORED
            ? entry->size != entry->packed_size
            : entry->size / (entry->method == DEFLATED ? MAX_DEFLATE_RATIO : MAX_DEFLATE_64_RATIO) >
                  entry->packed_size)
        return fail_damaged(path, "its stated size is impossible", error);
    sm_file_advise(archive, SM_READS_IN_ORDER, *offset, entry->packed_size);
    return SM_OK;
}

sm_status sm_zip_open(sm_budget *budget, const sm_file *archive, const sm_zip_entry *entry, const char *path,
                      sm_zip_member **member, sm_error *error)
{
    uint64_t offset;
    *member = NULL;
    SM_TRY(locate_data(archive, entry, path, &offset, error));
    sm_zip_member *opened = *member = sm_alloc(budget, sizeof *opened);
    if (!opened)
        return sm_fail_memory(error);
    opened->budget = budget;
    opened->archive = archive;
    opened->path = path;
    opened->entry = *entry;
    opened->data_offset = offset;
    if (entry->method == STORED)
        return SM_OK;
    if (entry->method == DEFLATED ? !(opened->inflater = sm_inflater_new(budget))
                                  : !(opened->deflate64 = sm_deflate64_new(budget)))
        return sm_fail_memory(error);
    sm_zip_rewind(opened);
    return SM_OK;
}

static sm_status refill(sm_zip_member *member, sm_error *error)
{
    size_t more = (size_t)SM_MIN(sizeof member->packed, member->entry.packed_size - member->packed_position);
    SM_TRY(sm_file_read_at(member->archive, member->data_offset + member->packed_position, member->packed,
                           more, error));
    member->packed_position += more;
    member->unread = (sm_span){ member->packed, more };
    return SM_OK;
}

static sm_span supply(void *context)
{
    sm_zip_member *member = context;
    return refill(member, &member->failure) == SM_OK ? member->unread : (sm_span){ 0 };
}

static sm_status inflate_64_into(sm_zip_member *member, uint8_t *into, size_t size, sm_error *error)
{
    if (sm_deflate64_read(member->deflate64, into, size))
        return SM_OK;
    if (member->failure.status == SM_OK)
        return fail_damaged(member->path, "bad data", error);
    *error = member->failure;
    return (sm_status)error->status;
}

static sm_status inflate_into(sm_zip_member *member, uint8_t *into, size_t size, sm_error *error)
{
    for (size_t made; size; into += made, size -= made) {
        if (!member->unread.size)
            SM_TRY(refill(member, error));
        bool is_starved = !member->unread.size;
        sm_inflate_result result = sm_inflate(member->inflater, &member->unread, into, size, &made);
        if (result == SM_INFLATE_NO_MEMORY)
            return sm_fail_memory(error);
        if (result == SM_INFLATE_DAMAGED)
            return fail_damaged(member->path, "bad data", error);
        if (result == SM_INFLATE_ENDED ? made < size : is_starved && !made)
            return fail_damaged(member->path, "it is truncated", error);
    }
    return SM_OK;
}

sm_status sm_zip_read(sm_zip_member *member, uint8_t *into, uint64_t size, sm_error *error)
{
    if (size > member->entry.size - member->position)
        return sm_fail(error, SM_ERROR_DATA, member->path, "the file is truncated");
    for (uint64_t done = 0; done < size;) {
        uint8_t *to = into ? into + done : member->passed;
        size_t step = (size_t)SM_MIN(size - done, into ? MAX_STEP : sizeof member->passed);
        if (member->inflater)
            SM_TRY(inflate_into(member, to, step, error));
        else if (member->deflate64)
            SM_TRY(inflate_64_into(member, to, step, error));
        else
            SM_TRY(sm_file_read_at(member->archive, member->data_offset + member->position, to, step, error));
        member->crc = sm_crc32(member->crc, (sm_span){ to, step });
        member->position += step;
        done += step;
    }
    if (member->position == member->entry.size && member->crc != member->entry.crc)
        return fail_damaged(member->path, "its CRC checksum does not match", error);
    return SM_OK;
}

uint64_t sm_zip_position(const sm_zip_member *member)
{
    return member->position;
}

void sm_zip_rewind(sm_zip_member *member)
{
    member->packed_position = member->position = member->crc = 0;
    member->unread.size = 0;
    if (member->inflater)
        sm_inflater_begin(member->inflater, SM_DEFLATE_RAW);
    if (member->deflate64)
        sm_deflate64_begin(member->deflate64, supply, member);
}

void sm_zip_close(sm_zip_member *member)
{
    if (!member)
        return;
    sm_inflater_free(member->inflater);
    sm_free(member->budget, member->deflate64);
    sm_free(member->budget, member);
}
