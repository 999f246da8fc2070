#include "pmtiles/check/unpacker.h"

#define STEP_BYTES (64 * SM_KIB)

const char *sm_pmtiles_compression_name(uint8_t compression)
{
    static const char *const names[] = { "unknown", "none", "gzip", "brotli", "zstd" };
    return names[compression < SM_COUNT(names) ? compression : 0];
}

sm_status sm_unpacker_begin(sm_unpacker *unpacker, sm_pmtiles_section range, uint8_t compression,
                            sm_error *error)
{
    sm_budget *budget = unpacker->packed.budget = unpacker->plain.budget = unpacker->file->budget;
    if (compression != SM_PMTILES_UNCOMPRESSED && compression != SM_PMTILES_GZIP)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL,
                       "its compression is %s, and only gzip can be unpacked",
                       sm_pmtiles_compression_name(compression));
    if (!unpacker->inflater && !(unpacker->inflater = sm_inflater_new(budget)))
        return sm_fail_memory(error);
    sm_inflater_begin(unpacker->inflater, SM_DEFLATE_GZIP);
    unpacker->left = range;
    unpacker->compression = compression;
    unpacker->has_ended = false;
    unpacker->position = unpacker->unread.size = unpacker->plain.size = unpacker->consumed = 0;
    return SM_OK;
}

static sm_status unpack_more(sm_unpacker *unpacker, sm_error *error)
{
    sm_buffer *plain = &unpacker->plain;
    if (!sm_buffer_reserve(&unpacker->packed, STEP_BYTES) || !sm_buffer_reserve(plain, STEP_BYTES))
        return sm_fail_memory(error);
    if (!unpacker->unread.size) {
        size_t size = (size_t)SM_MIN(unpacker->left.size, STEP_BYTES);
        SM_TRY(sm_file_read_at(unpacker->file, unpacker->left.offset, unpacker->packed.data, size, error));
        unpacker->unread = (sm_span){ unpacker->packed.data, size };
        unpacker->left.offset += size;
        unpacker->left.size -= size;
    }
    if (unpacker->compression == SM_PMTILES_UNCOMPRESSED) {
        sm_buffer_append(plain, unpacker->unread.data, unpacker->unread.size);
        unpacker->unread.size = 0;
        unpacker->has_ended = !unpacker->left.size;
        return SM_OK;
    }
    size_t made = 0, offered = unpacker->unread.size;
    sm_inflate_result result =
        sm_inflate(unpacker->inflater, &unpacker->unread, plain->data + plain->size, STEP_BYTES, &made);
    plain->size += made;
    unpacker->has_ended = result == SM_INFLATE_ENDED;
    if (result == SM_INFLATE_NO_MEMORY)
        return sm_fail_memory(error);
    if (unpacker->has_ended || (result == SM_INFLATE_GOES_ON && (made || unpacker->unread.size < offered)))
        return SM_OK;
    return sm_fail(error, SM_ERROR_DATA, NULL, "its compressed bytes are damaged");
}

sm_status sm_unpacker_peek(sm_unpacker *unpacker, uint64_t size, sm_span *bytes, sm_error *error)
{
    sm_buffer *plain = &unpacker->plain;
    while (plain->size - unpacker->consumed < size && !unpacker->has_ended) {
        if (unpacker->consumed)
            memmove(plain->data, plain->data + unpacker->consumed, plain->size -= unpacker->consumed);
        unpacker->consumed = 0;
        if (plain->size > SM_MOST_UNPACKED)
            return sm_fail(error, SM_ERROR_UNSUPPORTED, NULL, "it has an item of more than 256 MiB");
        SM_TRY(unpack_more(unpacker, error));
    }
    *bytes =
        (sm_span){ plain->data + unpacker->consumed, (size_t)SM_MIN(size, plain->size - unpacker->consumed) };
    return SM_OK;
}

void sm_unpacker_free(sm_unpacker *unpacker)
{
    sm_inflater_free(unpacker->inflater);
    sm_buffer_free(&unpacker->packed);
    sm_buffer_free(&unpacker->plain);
}
