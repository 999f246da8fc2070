#include "osm/blob.h"

#include "base/lz.h"
#include "osm/osm.h"
#include "osm/protobuf.h"

#define MAX_HEADER (64 * SM_KIB) /* These two are the format's own limits. */
#define MAX_BLOB (32 * SM_MIB)
#define USUAL_RATIO 3

enum { RAW = 1, RAW_SIZE, ZLIB, LZMA, BZIP2, LZ4, ZSTD };

sm_status sm_osm_fail_damaged(const sm_file *file, const sm_osm_blob *blob, sm_error *error)
{
    sm_error_set(error, SM_ERROR_DATA, file->path, "a block is damaged; get a fresh copy of the file");
    error->offset = blob->offset;
    return SM_ERROR_DATA;
}

static sm_status fail_truncated(const sm_file *file, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, file->path, "the file is truncated; get a fresh copy");
}

static sm_status fail_foreign(const sm_file *file, sm_span start, sm_error *error)
{
    if (start.size >= 4 && (start.data[0] == '<' || start.data[3] == '<')) /* Or after a byte-order mark. */
        return sm_fail(error, SM_ERROR_UNSUPPORTED, file->path, SM_OSM_NOT_PBF);
    return sm_fail(error, SM_ERROR_DATA, file->path,
                   "not an OpenStreetMap PBF file, as it does not start with OSMHeader");
}

static sm_status read_header(const sm_file *file, uint64_t offset, sm_buffer *bytes, sm_osm_blob *blob,
                             sm_error *error)
{
    enum { USUAL_HEADER = 128, LOOK_PAST = 8 };
    uint64_t left = file->size - offset;
    sm_span read = { sm_buffer_reserve(bytes, USUAL_HEADER), (size_t)SM_MIN(left, USUAL_HEADER) };
    if (!read.data)
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(file, offset, bytes->data, read.size, error));
    size_t size = read.size < 4 ? SIZE_MAX : sm_load_u32_big(read.data);
    *blob = (sm_osm_blob){ .offset = offset };
    if (size > MAX_HEADER)
        return !offset         ? fail_foreign(file, read, error)
               : read.size < 4 ? fail_truncated(file, error)
                               : sm_osm_fail_damaged(file, blob, error);
    if (4 + size > left)
        return fail_truncated(file, error);
    if (4 + size + LOOK_PAST > read.size) {
        read.size = (size_t)SM_MIN(left, 4 + size + LOOK_PAST);
        if (!(read.data = sm_buffer_reserve(bytes, read.size)))
            return sm_fail_memory(error);
        SM_TRY(sm_file_read_at(file, offset, bytes->data, read.size, error));
    }

    sm_message header = sm_message_of((sm_span){ read.data + 4, size });
    sm_message_field field;
    while (sm_message_next(&header, &field)) {
        blob->is_header |= field.number == 1 && sm_span_equal(field.bytes, sm_span_of("OSMHeader"));
        blob->is_data |= field.number == 1 && sm_span_equal(field.bytes, sm_span_of("OSMData"));
        blob->size = field.number == 3 ? (size_t)SM_MIN(field.value, MAX_BLOB + 1) : blob->size;
    }
    if (!offset && !blob->is_header)
        return fail_foreign(file, read, error);
    if (header.is_damaged || !blob->size || blob->size > MAX_BLOB)
        return sm_osm_fail_damaged(file, blob, error);
    blob->offset += 4 + size;
    sm_message start = sm_message_of((sm_span){ read.data + 4 + size, read.size - 4 - size });
    bool is_stated = sm_message_next(&start, &field) && field.number == RAW_SIZE;
    blob->unpacked_size = (size_t)SM_MIN(is_stated ? field.value : USUAL_RATIO * blob->size, MAX_BLOB);
    return blob->size > file->size - blob->offset ? fail_truncated(file, error) : SM_OK;
}

sm_status sm_osm_blob_at(const sm_file *file, uint64_t offset, sm_osm_blob *blob, sm_error *error)
{
    sm_buffer bytes = sm_buffer_on(file->budget);
    sm_status status = read_header(file, offset, &bytes, blob, error);
    sm_buffer_free(&bytes);
    return status;
}

/* Gives SM_OK, SM_ERROR_DATA or SM_ERROR_MEMORY. */
static sm_status expand(sm_osm_unpacker *unpacker, sm_message_field data, size_t size)
{
    sm_budget *budget = unpacker->unpacked.budget;
    uint8_t *to = sm_buffer_reserve(&unpacker->unpacked, size);
    if (!to || (data.number == ZLIB && !unpacker->zlib && !(unpacker->zlib = sm_inflater_new(budget))) ||
        (data.number == ZSTD && !unpacker->zstd &&
         !(unpacker->zstd = sm_zstd_decoder_new(budget, SM_ZSTD_DECODER_BYTES))))
        return SM_ERROR_MEMORY;
    if (data.number == ZLIB)
        return sm_inflate_whole(unpacker->zlib, data.bytes, to, size);
    bool is_whole = data.number == LZ4 ? sm_unpack_lz4(data.bytes, to, size)
                                       : ZSTD_decompressDCtx(unpacker->zstd, to, size, data.bytes.data,
                                                             data.bytes.size) == size;
    return is_whole ? SM_OK : SM_ERROR_DATA;
}

sm_status sm_osm_unpack(sm_osm_unpacker *unpacker, const sm_file *file, const sm_osm_blob *blob,
                        sm_span *content, sm_error *error)
{
    unpacker->stored.budget = unpacker->unpacked.budget = file->budget;
    uint8_t *stored = sm_buffer_reserve(&unpacker->stored, blob->size);
    if (!stored)
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(file, blob->offset, stored, blob->size, error));
    sm_message message = sm_message_of((sm_span){ stored, blob->size });
    sm_message_field data = { 0 };
    uint64_t size = UINT64_MAX;
    for (sm_message_field field; sm_message_next(&message, &field);) {
        if (field.number == RAW_SIZE)
            size = field.value;
        else if (field.number <= ZSTD)
            data = field;
    }
    if (message.is_damaged || !data.number || (data.number != RAW && size > MAX_BLOB))
        return sm_osm_fail_damaged(file, blob, error);
    if (data.number == LZMA || data.number == BZIP2)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, file->path,
                       "its blocks are compressed with %s; write it again with zlib, LZ4 or zstd",
                       data.number == LZMA ? "LZMA" : "bzip2");
    *content = data.bytes;
    if (data.number == RAW)
        return SM_OK;
    sm_status status = expand(unpacker, data, (size_t)size);
    *content = (sm_span){ unpacker->unpacked.data, (size_t)size };
    return status == SM_ERROR_MEMORY ? sm_fail_memory(error)
           : status == SM_OK         ? SM_OK
                                     : sm_osm_fail_damaged(file, blob, error);
}

void sm_osm_unpacker_free(sm_osm_unpacker *unpacker, sm_budget *budget)
{
    sm_buffer_free(&unpacker->stored);
    sm_buffer_free(&unpacker->unpacked);
    sm_inflater_free(unpacker->zlib);
    sm_zstd_decoder_free(budget, unpacker->zstd, SM_ZSTD_DECODER_BYTES);
    *unpacker = (sm_osm_unpacker){ 0 };
}

sm_status sm_osm_check_header(const sm_file *file, const sm_osm_blob *blob, sm_span content,
                              bool *has_locations_on_ways, sm_error *error)
{
    enum { REQUIRED = 4, OPTIONAL };
    sm_message header = sm_message_of(content);
    for (sm_message_field field; sm_message_next(&header, &field);) {
        if (field.number != REQUIRED && field.number != OPTIONAL)
            continue;
        *has_locations_on_ways |= sm_span_is(field.bytes, "LocationsOnWays");
        if (sm_span_is(field.bytes, "HistoricalInformation"))
            return sm_fail(error, SM_ERROR_UNSUPPORTED, file->path,
                           "it is a history file, with every version of each object; pick one date with "
                           "osmium time-filter");
        if (field.number == REQUIRED &&
            !sm_list_has("OsmSchema-V0.6,DenseNodes,LocationsOnWays,Sort.Type_then_ID", field.bytes))
            return sm_fail(error, SM_ERROR_UNSUPPORTED, file->path,
                           "it requires the unknown feature \"%s\"; have its maker, or osmium cat, write a "
                           "plain PBF file",
                           SM_EXCERPT(field.bytes));
    }
    return header.is_damaged ? sm_osm_fail_damaged(file, blob, error) : SM_OK;
}
