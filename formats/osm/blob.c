#include "osm/blob.h"

#include "base/protobuf.h"
#include "osm/osm.h"

#define MAX_HEADER (64 * SM_KIB) /* These two are the format's own limits. */
#define MAX_BLOB (32 * SM_MIB)
#define LONGEST_FIELD_HEAD 20 /* Two varints. */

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
    return sm_fail(
        error, SM_ERROR_DATA, file->path,
        "not an OpenStreetMap PBF file, as it does not start with OSMHeader; check what the file holds");
}

static sm_status read_header(const sm_file *file, uint64_t offset, sm_buffer *bytes, sm_osm_blob *blob,
                             sm_error *error)
{
    enum { USUAL_HEADER = 128 };
    uint64_t left = file->size - offset;
    sm_span read = { sm_buffer_reserve(bytes, USUAL_HEADER), (size_t)SM_MIN(left, USUAL_HEADER) };
    if (!read.data)
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(file, offset, bytes->data, read.size, error));
    size_t size = read.size < 4 ? SIZE_MAX : sm_load_u32_big(read.data);
    *blob = (sm_osm_blob){ .offset = offset };
    if (size > MAX_HEADER && !offset)
        return fail_foreign(file, read, error);
    if (size > MAX_HEADER)
        return read.size < 4 ? fail_truncated(file, error) : sm_osm_fail_damaged(file, blob, error);
    if (4 + size > left)
        return fail_truncated(file, error);
    if (4 + size > read.size) {
        read.size = 4 + size;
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
    return blob->size > file->size - blob->offset ? fail_truncated(file, error) : SM_OK;
}

/* Reads only the heads of the blob's fields, as its content may be too large to hold. */
static sm_status locate_content(const sm_file *file, sm_osm_blob *blob, sm_error *error)
{
    static const uint32_t codecs[] = {
        [RAW] = SM_CODEC_NONE, [ZLIB] = SM_CODEC_GZIP, [LZ4] = SM_CODEC_LZ4, [ZSTD] = SM_CODEC_ZSTD
    };
    sm_stored_block *content = &blob->content;
    uint64_t form = 0, size = UINT64_MAX;
    for (uint64_t at = blob->offset, end = at + blob->size; at < end;) {
        uint8_t bytes[LONGEST_FIELD_HEAD];
        sm_span read = { bytes, (size_t)SM_MIN(end - at, sizeof bytes) };
        SM_TRY(sm_file_read_at(file, at, bytes, read.size, error));
        sm_message head = sm_message_of(read);
        sm_message_field field;
        uint64_t body = sm_message_head(&head, &field);
        at += (uint64_t)(head.at - bytes);
        if (head.is_damaged || body > end - at)
            return sm_osm_fail_damaged(file, blob, error);
        if (field.number == RAW_SIZE) {
            size = field.value;
        } else if (field.number <= ZSTD) {
            form = field.number;
            *content = (sm_stored_block){ .file = file, .offset = at, .stored_size = (size_t)body };
        }
        at += body;
    }
    if (!form || (form != RAW && size > MAX_BLOB))
        return sm_osm_fail_damaged(file, blob, error);
    if (form == LZMA || form == BZIP2)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, file->path,
                       "its blocks are compressed with %s; write it again with zlib, LZ4 or zstd",
                       form == LZMA ? "LZMA" : "bzip2");
    content->codec = codecs[form];
    content->size = form == RAW ? content->stored_size : (size_t)size;
    return SM_OK;
}

sm_status sm_osm_blob_at(const sm_file *file, uint64_t offset, sm_osm_blob *blob, sm_error *error)
{
    sm_buffer bytes = sm_buffer_on(file->budget);
    sm_status status = read_header(file, offset, &bytes, blob, error);
    sm_buffer_free(&bytes);
    SM_TRY(status);
    return blob->is_header || blob->is_data ? locate_content(file, blob, error) : SM_OK;
}

sm_osm_unpacker sm_osm_unpacker_on(sm_job *job, size_t most_held)
{
    return (sm_osm_unpacker){ .most_held = most_held,
                              .codecs.budget = &job->budget,
                              .stored = sm_buffer_on(&job->budget),
                              .unpacked = sm_buffer_on(&job->budget),
                              .shelf = { .budget = &job->budget, .folder = job->temp_dir } };
}

static void clear_shelf(sm_osm_unpacker *unpacker)
{
    sm_shelved_drop(&unpacker->shelved);
    sm_budget_give(unpacker->shelf.budget, unpacker->charged);
    unpacker->charged = 0;
}

static sm_status shelve(sm_osm_unpacker *unpacker, const sm_osm_blob *blob, sm_span *content, sm_error *error)
{
    bool is_damaged = false;
    sm_buffer_free(&unpacker->stored);
    sm_buffer_free(&unpacker->unpacked);
    SM_TRY(sm_stored_block_shelve(&unpacker->codecs, &blob->content, &unpacker->shelf, &unpacker->shelved,
                                  &is_damaged, error));
    if (is_damaged)
        return sm_osm_fail_damaged(blob->content.file, blob, error);
    if (!sm_budget_take(unpacker->shelf.budget, unpacker->most_held))
        return sm_fail_memory(error);
    unpacker->charged = unpacker->most_held;
    *content = (sm_span){ unpacker->shelved.data, blob->content.size };
    return SM_OK;
}

sm_status sm_osm_unpack(sm_osm_unpacker *unpacker, const sm_osm_blob *blob, sm_span *content, sm_error *error)
{
    const sm_stored_block *block = &blob->content;
    clear_shelf(unpacker);
    if (SM_MAX(block->size, block->stored_size) > unpacker->most_held)
        return shelve(unpacker, blob, content, error);
    *content = (sm_span){ sm_buffer_reserve(&unpacker->stored, block->stored_size + 1), block->stored_size };
    if (!content->data)
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(block->file, block->offset, unpacker->stored.data, block->stored_size, error));
    if (block->codec == SM_CODEC_NONE)
        return SM_OK;
    uint8_t *to = sm_buffer_reserve(&unpacker->unpacked, block->size + 1);
    sm_status status =
        to ? sm_decompress(&unpacker->codecs, block->codec, *content, to, block->size) : SM_ERROR_MEMORY;
    *content = (sm_span){ to, block->size };
    if (status == SM_ERROR_MEMORY)
        return sm_fail_memory(error);
    return status == SM_OK ? SM_OK : sm_osm_fail_damaged(block->file, blob, error);
}

/* Its `number` is 0 if the field could not be read. */
typedef struct {
    uint64_t number, start, end;
} field_body;

/* Inflates the block as far as the head of the field at `offset`, and reads that. Returns where its body
 * lies. */
static field_body peek_field(sm_osm_unpacker *unpacker, sm_span *stored, uint64_t offset)
{
    sm_buffer *unpacked = &unpacker->unpacked;
    size_t made;
    if (offset > unpacked->capacity - LONGEST_FIELD_HEAD)
        return (field_body){ 0 };
    size_t wanted = (size_t)offset + LONGEST_FIELD_HEAD - unpacked->size;
    if (sm_inflate(unpacker->inflater, stored, unpacked->data + unpacked->size, wanted, &made) !=
            SM_INFLATE_GOES_ON ||
        made < wanted)
        return (field_body){ 0 };
    unpacked->size += made;
    sm_message head = sm_message_of((sm_span){ unpacked->data + offset, LONGEST_FIELD_HEAD });
    sm_message_field field;
    uint64_t size = sm_message_head(&head, &field), start = (uint64_t)(head.at - unpacked->data);
    return head.is_damaged || size > MAX_BLOB
               ? (field_body){ 0 }
               : (field_body){ .number = field.number, .start = start, .end = start + size };
}

sm_status sm_osm_guess_only_ways(sm_osm_unpacker *unpacker, const sm_osm_blob *blob, bool *seems_so,
                                 sm_error *error)
{
    enum { STRINGS = 1, GROUP, WAY, SETTINGS_BYTES = 8 };
    const sm_stored_block *block = &blob->content;
    *seems_so = false;
    if (block->codec != SM_CODEC_GZIP)
        return SM_OK;
    clear_shelf(unpacker);
    size_t size = SM_MIN(block->stored_size, unpacker->most_held);
    sm_span stored = { sm_buffer_reserve(&unpacker->stored, size + 1), size };
    if (!unpacker->inflater)
        unpacker->inflater = sm_inflater_new(unpacker->codecs.budget);
    if (!stored.data || !unpacker->inflater ||
        !sm_buffer_reserve(&unpacker->unpacked,
                           SM_MIN(block->size, unpacker->most_held) + LONGEST_FIELD_HEAD))
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(block->file, block->offset, unpacker->stored.data, size, error));
    sm_inflater_begin(unpacker->inflater, SM_DEFLATE_ZLIB);
    field_body strings = peek_field(unpacker, &stored, 0), group = { 0 };
    if (strings.number == STRINGS)
        group = peek_field(unpacker, &stored, strings.end);
    *seems_so = group.number == GROUP && group.end + SETTINGS_BYTES >= block->size &&
                peek_field(unpacker, &stored, group.start).number == WAY;
    unpacker->unpacked.size = 0;
    return SM_OK;
}

void sm_osm_unpacker_free(sm_osm_unpacker *unpacker)
{
    sm_inflater_free(unpacker->inflater);
    unpacker->inflater = NULL;
    clear_shelf(unpacker);
    sm_file_close(&unpacker->shelf.file);
    sm_buffer_free(&unpacker->stored);
    sm_buffer_free(&unpacker->unpacked);
    sm_codecs_free(&unpacker->codecs);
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
