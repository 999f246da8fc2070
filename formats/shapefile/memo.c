#include "shapefile/memo.h"

#include <inttypes.h>

#include "base/number.h"
#include "shapefile/cell.h"

#define DBASE_3 0x83
#define DBASE_BLOCK 512
#define ENTRY_HEADER 8
#define END_MARK 0x1A
#define MAX_MEMO (64 * SM_MIB)

sm_status sm_dbf_memo_open(sm_dbf_memo *memo, sm_member *dbt, sm_member *fpt, uint8_t version,
                           sm_error *error)
{
    bool is_dbase = version == DBASE_3 || version == 0x8B;
    sm_member *member = fpt->path && !(is_dbase && dbt->path) ? fpt : dbt;
    uint8_t header[22];
    if (member->size < sizeof header)
        return SM_OK;
    SM_TRY(sm_member_unpack(member, error));
    SM_TRY(sm_member_read(member, 0, header, sizeof header, error));
    uint32_t stated;
    if (member == fpt)
        stated = sm_load_u32_big(header + 4) & 0xFFFF;
    else if (version == DBASE_3)
        stated = 0;
    else
        stated = sm_load_u16(header + 20);
    *memo = (sm_dbf_memo){ &member->file, stated ? stated : DBASE_BLOCK, member == fpt };
    return SM_OK;
}

static bool block_of(sm_span cell, int64_t *block)
{
    sm_span digits = sm_dbf_strip(cell);
    *block = 0;
    if (cell.size == 4)
        *block = memcmp(cell.data, "    ", 4) ? sm_load_u32(cell.data) : 0;
    else if (digits.size && sm_parse_int64(digits, block) != digits.size)
        return false;
    return *block >= 0 && *block <= UINT32_MAX;
}

static sm_status append(const sm_dbf_memo *memo, uint64_t offset, size_t size, sm_buffer *into,
                        sm_error *error)
{
    if (size > MAX_MEMO - into->size)
        return sm_fail(error, SM_ERROR_DATA, NULL, "the memo is larger than the limit of 64 MiB");
    uint8_t *to = sm_buffer_reserve(into, size);
    if (!to)
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(memo->file, offset, to, size, error));
    into->size += size;
    return SM_OK;
}

/* A dBase III memo has no length. */
static sm_status append_to_mark(const sm_dbf_memo *memo, uint64_t offset, sm_buffer *into, sm_error *error)
{
    for (; offset < memo->file->size; offset += DBASE_BLOCK) {
        size_t size = (size_t)SM_MIN(DBASE_BLOCK, memo->file->size - offset);
        SM_TRY(append(memo, offset, size, into, error));
        const uint8_t *mark = memchr(into->data + into->size - size, END_MARK, size);
        if (mark) {
            into->size = (size_t)(mark - into->data);
            break;
        }
    }
    return SM_OK;
}

sm_status sm_dbf_memo_read(const sm_dbf_memo *memo, sm_span cell, sm_buffer *into, sm_error *error)
{
    int64_t block;
    if (!block_of(cell, &block))
        return sm_fail(error, SM_ERROR_DATA, NULL, "\"%s\" is not the number of a memo", SM_EXCERPT(cell));
    if (!block)
        return SM_OK;
    if (!memo->file)
        return sm_fail(
            error, SM_ERROR_DATA, NULL,
            "its memo file (.dbt or .fpt) is missing; restore it, or leave the field out with --exclude");
    uint64_t offset = (uint64_t)block * memo->block_size,
             left = memo->file->size - SM_MIN(offset, memo->file->size);
    uint8_t header[ENTRY_HEADER] = { 0 };
    if (left >= sizeof header)
        SM_TRY(sm_file_read_at(memo->file, offset, header, sizeof header, error));
    if (left && !memo->is_foxpro && memcmp(header, "\xFF\xFF\x08\x00", 4) != 0)
        return append_to_mark(memo, offset, into, error);
    uint32_t size = memo->is_foxpro ? sm_load_u32_big(header + 4) : sm_load_u32(header + 4) - ENTRY_HEADER;
    if (ENTRY_HEADER + (uint64_t)size > left)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "the memo file is truncated: memo %" PRId64 " runs past its end", block);
    return append(memo, offset + ENTRY_HEADER, size, into, error);
}
