#include "pmtiles/check/archive.h"

#include "base/json.h"
#include "base/protobuf.h"
#include "io/file_source.h"
#include "model/dataset.h"

#define MOST_LEAF_LEVELS 3 /* Readers follow no more. */

typedef struct {
    sm_pmtiles *archive;
    sm_pmtiles_visitor *visit;
    void *context;
    uint64_t next_id, visited;
    sm_buffer directories[1 + MOST_LEAF_LEVELS];
} walk;

static bool holds(uint64_t size, uint64_t offset, uint64_t length)
{
    return offset <= size && length <= size - offset;
}

sm_status sm_pmtiles_open(sm_pmtiles *archive, sm_job *job, const char *path, sm_error *error)
{
    *archive = (sm_pmtiles){ .job = job,
                             .unpacker.file = &archive->file,
                             .metadata_text = sm_buffer_on(&job->budget) };
    sm_pmtiles_header *header = &archive->header;
    sm_dataset dataset = { .container = sm_job_root_of(job, path), .member = path, .path = path };
    SM_TRY(sm_dataset_open_file(&dataset, job, &archive->file, error));
    sm_file_advise(&archive->file, SM_READS_IN_ORDER, 0, archive->file.size);
    if (archive->file.size >= sizeof *header)
        SM_TRY(sm_file_read_at(&archive->file, 0, header, sizeof *header, error));
    if (memcmp(header->magic, SM_PMTILES_MAGIC, sizeof header->magic) != 0)
        return sm_fail(error, SM_ERROR_DATA, NULL, "it is not an archive of PMTiles version 3");
    const sm_pmtiles_section sections[] = { header->root, header->metadata, header->leaves, header->data };
    for (size_t i = 0; i < SM_COUNT(sections); i++)
        if (!holds(archive->file.size, sections[i].offset, sections[i].size))
            return sm_fail(error, SM_ERROR_DATA, NULL, "it is truncated: its header describes a longer file");
    return SM_OK;
}

static sm_status unpack_whole(sm_pmtiles *archive, sm_pmtiles_section range, sm_span *bytes, sm_error *error)
{
    SM_TRY(sm_unpacker_begin(&archive->unpacker, range, archive->header.inner_compression, error));
    return sm_unpacker_peek(&archive->unpacker, UINT64_MAX, bytes, error);
}

sm_status sm_pmtiles_load_metadata(sm_pmtiles *archive, sm_error *error)
{
    sm_span text = sm_span_of("{}");
    if (archive->header.metadata.size)
        SM_TRY(unpack_whole(archive, archive->header.metadata, &text, error));
    sm_buffer_append(&archive->metadata_text, text.data, text.size);
    SM_TRY(sm_buffer_status(&archive->metadata_text, error));
    text = sm_buffer_span(&archive->metadata_text);
    if (!sm_json_take(&text, &archive->metadata) || *archive->metadata.data != '{')
        return sm_fail(error, SM_ERROR_DATA, NULL, "its metadata is not a JSON object");
    return SM_OK;
}

static sm_status parse_directory(sm_span bytes, sm_buffer *into, sm_error *error)
{
    sm_message numbers = sm_message_of(bytes);
    uint64_t count = sm_message_varint(&numbers), id = 0, large = 0;
    if (!count || count > bytes.size / 4)
        return sm_fail(error, SM_ERROR_DATA, NULL, "a directory is empty, or shorter than it says");
    into->size = 0;
    sm_pmtiles_entry *entries = (void *)sm_buffer_reserve(into, (size_t)count * sizeof *entries);
    if (!entries)
        return sm_fail_memory(error);
    into->size = (size_t)count * sizeof *entries;
    for (size_t i = 0; i < count; i++)
        entries[i].id = id += sm_message_varint(&numbers);
    for (size_t i = 0; i < 2 * count; i++) {
        uint64_t number = sm_message_varint(&numbers);
        *(i < count ? &entries[i].run : &entries[i - count].size) = (uint32_t)number;
        large |= number >> 32;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t number = sm_message_varint(&numbers);
        entries[i].offset = i && !number ? entries[i - 1].offset + entries[i - 1].size : number - 1;
    }
    if (large || numbers.is_damaged || sm_message_has_more(&numbers))
        return sm_fail(error, SM_ERROR_DATA, NULL, "a directory is damaged");
    return SM_OK;
}

static sm_status walk_directory(walk *all, sm_pmtiles_section range, size_t depth, sm_error *error)
{
    const sm_pmtiles_header *header = &all->archive->header;
    sm_span bytes;
    if (depth > MOST_LEAF_LEVELS)
        return sm_fail(error, SM_ERROR_DATA, NULL, "its directories are nested too deeply");
    SM_TRY(unpack_whole(all->archive, range, &bytes, error));
    SM_TRY(parse_directory(bytes, &all->directories[depth], error));
    const sm_pmtiles_entry *entries = (const void *)all->directories[depth].data;
    for (size_t i = 0; i < all->directories[depth].size / sizeof *entries; i++) {
        const sm_pmtiles_entry *entry = &entries[i];
        if (entry->id < all->next_id || entry->id > INT64_MAX)
            return sm_fail(error, SM_ERROR_DATA, NULL, "the ids of its tiles do not rise");
        if (!entry->size ||
            !holds(entry->run ? header->data.size : header->leaves.size, entry->offset, entry->size))
            return sm_fail(error, SM_ERROR_DATA, NULL, "a directory points outside its section of the file");
        all->next_id = entry->id + entry->run;
        sm_pmtiles_section leaf = { .offset = header->leaves.offset + entry->offset, .size = entry->size };
        SM_TRY(entry->run ? all->visit(all->context, entry, error)
                          : walk_directory(all, leaf, depth + 1, error));
        if (++all->visited % 64 == 0)
            SM_TRY(sm_job_progress(all->archive->job, "verifying", all->visited, -1, error));
    }
    return SM_OK;
}

sm_status sm_pmtiles_walk(sm_pmtiles *archive, sm_pmtiles_visitor *visit, void *context, sm_error *error)
{
    walk all = { .archive = archive, .visit = visit, .context = context };
    for (size_t i = 0; i < SM_COUNT(all.directories); i++)
        all.directories[i] = sm_buffer_on(&archive->job->budget);
    sm_status status = walk_directory(&all, archive->header.root, 0, error);
    for (size_t i = 0; i < SM_COUNT(all.directories); i++)
        sm_buffer_free(&all.directories[i]);
    return status;
}

sm_status sm_pmtiles_close(sm_pmtiles *archive, sm_status status, sm_error *error)
{
    if (status != SM_OK && archive->file.path)
        sm_error_locate(error, archive->file.path, 0);
    sm_unpacker_free(&archive->unpacker);
    sm_buffer_free(&archive->metadata_text);
    sm_file_close(&archive->file);
    return status;
}
