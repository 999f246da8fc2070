#include "parquet/read/cursor.h"

#define LOOKAHEAD 256 /* Levels that are read at once to find where a list's rows end. */
#define BYTES_BETWEEN_RESTS (128 * SM_KIB)
#define FORECAST_ENTRIES 2048 /* About a piece's rows, so that most are not looked at twice. */

sm_status sm_pqr_cursor_init(sm_pqr_cursor *cursor, sm_pqr_loader *loader, const sm_pqr_leaf *leaf,
                             size_t depth, bool is_verifying, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&loader->job->budget);
    cursor->leaf = leaf;
    cursor->is_verifying = is_verifying;
    cursor->values = (sm_pqr_values){ .physical = leaf->element->physical,
                                      .width = leaf->width,
                                      .dictionary.held_starts = empty,
                                      .previous = empty };
    cursor->audit = (sm_pqr_audit){ .leaf = leaf,
                                    .path = loader->file->path,
                                    .index = { .entries = empty, .bounds = empty } };
    return sm_pqr_pages_init(&cursor->pages, loader, leaf->name, depth, error);
}

void sm_pqr_cursor_free(sm_pqr_cursor *cursor)
{
    sm_pqr_pages_free(&cursor->pages);
    sm_pqr_values_free(&cursor->values);
    sm_pqr_audit_free(&cursor->audit);
}

static sm_status fail_chunk(const sm_pqr_cursor *cursor, sm_error *error)
{
    return sm_fail(error, SM_ERROR_DATA, cursor->audit.path,
                   "column %s does not hold what the footer says; get a fresh copy of the file",
                   SM_EXCERPT(sm_span_of(cursor->leaf->name)));
}

sm_status sm_pqr_cursor_start(sm_pqr_cursor *cursor, const sm_pqr_group *group, const sm_pqr_chunk *chunk,
                              sm_error *error)
{
    const sm_pqr_leaf *leaf = cursor->leaf;
    if (chunk->is_elsewhere)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, cursor->audit.path,
                       "column %s is encrypted or lies in another file; leave it out with --exclude",
                       SM_EXCERPT(sm_span_of(leaf->name)));
    if (!sm_codec_is_supported(chunk->codec))
        return sm_fail(error, SM_ERROR_UNSUPPORTED, cursor->audit.path,
                       "column %s is compressed with %s, which this build cannot read; write the file with "
                       "zstd, snappy, gzip, lz4 or none",
                       SM_EXCERPT(sm_span_of(leaf->name)), sm_codec_name(chunk->codec));
    if (chunk->physical != leaf->element->physical || chunk->entries < group->rows ||
        (!leaf->max_repetition && chunk->entries != group->rows))
        return fail_chunk(cursor, error);
    cursor->chunk_left = chunk->entries;
    sm_pqr_dictionary_clear(&cursor->values.dictionary);
    if (cursor->is_verifying)
        SM_TRY(sm_pqr_audit_chunk(&cursor->audit, &cursor->pages.loader->headers, group, chunk, error));
    SM_TRY(sm_pqr_pages_start(&cursor->pages, chunk, error));
    cursor->wants_dictionary = cursor->pages.has_dictionary;
    return SM_OK;
}

static sm_status report(const sm_pqr_cursor *cursor, const sm_pqr_page *page, sm_status status,
                        sm_error *error)
{
    return status == SM_OK || status == SM_ERROR_IO ? status
                                                    : sm_pqr_pages_fail(&cursor->pages, page, status, error);
}

/* Frees the memory that reading has taken from a shelf. */
static void put_to_rest(sm_pqr_cursor *cursor)
{
    sm_pqr_dictionary_rest(&cursor->values.dictionary);
    if (cursor->page)
        sm_shelved_rest(&cursor->page->shelved);
    cursor->unrested = 0;
}

static sm_status load_dictionary(sm_pqr_cursor *cursor, sm_error *error)
{
    const sm_pqr_page *page = &cursor->pages.dictionary;
    cursor->wants_dictionary = false;
    SM_TRY(sm_pqr_pages_dictionary(&cursor->pages, error));
    bool is_plain = page->header.encoding == SM_PQ_PLAIN || page->header.encoding == SM_PQ_PLAIN_DICTIONARY;
    if (!is_plain || cursor->values.physical == SM_PQ_BOOLEAN)
        return report(cursor, page, SM_ERROR_UNSUPPORTED, error);
    sm_pqr_loader *loader = cursor->pages.loader;
    uint64_t size = page->header.size + (cursor->values.width ? 0 : 4 * (uint64_t)page->header.entries);
    bool is_large = page->shelved.data && !sm_pqr_loader_may_map(loader, (size_t)SM_MIN(size, SIZE_MAX));
    const sm_pqr_dictionary_page source = { .plain = sm_pqr_page_bytes(page),
                                            .count = page->header.entries,
                                            .width = cursor->values.width,
                                            .shelved = &page->shelved,
                                            .shelf = &loader->shelf,
                                            .is_large = is_large };
    return report(cursor, page, sm_pqr_dictionary_load(&cursor->values.dictionary, &source, error), error);
}

/* Splits a stream of levels off the page. `size` is for version 2, and `encoding` for version 1. */
static sm_status take_levels(sm_span *page, bool is_version_2, uint32_t size, uint32_t encoding, uint8_t max,
                             sm_pqr_hybrid *levels)
{
    sm_span bytes;
    if (!is_version_2) {
        if (!max)
            return SM_OK;
        if (encoding != SM_PQ_RLE)
            return SM_ERROR_UNSUPPORTED;
        if (!sm_span_take(page, 1, 4, &bytes))
            return SM_ERROR_DATA;
        size = sm_load_u32(bytes.data);
    }
    if (!sm_span_take(page, size, 1, &bytes))
        return SM_ERROR_DATA;
    *levels = sm_pqr_hybrid_on(bytes, max ? 32 - (uint32_t)__builtin_clz(max) : 0);
    return SM_OK;
}

static sm_status begin_page(sm_pqr_cursor *cursor)
{
    const sm_pqr_page_header *header = &cursor->page->header;
    sm_span rest = sm_pqr_page_bytes(cursor->page);
    bool is_version_2 = header->type == SM_PQ_DATA_PAGE_V2;
    cursor->page_left = header->entries;
    cursor->values.shelved = cursor->page->shelved.data ? &cursor->page->shelved : NULL;
    /* In a small page, even the most uneven lengths cannot take a piece far over its size. */
    cursor->horizon = header->size > 3 * sm_pqr_piece_bytes(cursor->pages.loader->job) ? 0 : SIZE_MAX;
    SM_TRY(take_levels(&rest, is_version_2, header->repetition_bytes, header->repetition_encoding,
                       cursor->leaf->max_repetition, &cursor->repetitions));
    SM_TRY(take_levels(&rest, is_version_2, header->definition_bytes, header->definition_encoding,
                       cursor->leaf->max_definition, &cursor->definitions));
    return sm_pqr_values_begin(&cursor->values, header->encoding, rest, header->entries);
}

static sm_status ensure_page(sm_pqr_cursor *cursor, sm_error *error)
{
    if (cursor->page)
        return SM_OK;
    if (!cursor->chunk_left)
        return fail_chunk(cursor, error);
    SM_TRY(sm_pqr_pages_take(&cursor->pages, &cursor->page, error));
    if (cursor->wants_dictionary)
        SM_TRY(load_dictionary(cursor, error));
    SM_TRY(report(cursor, cursor->page, begin_page(cursor), error));
    put_to_rest(cursor);
    return cursor->is_verifying ? sm_pqr_audit_page(&cursor->audit, &cursor->page->header, error) : SM_OK;
}

/* The entries from here on for which the values' `cost` holds. */
static uint64_t foreseen_entries(sm_pqr_cursor *cursor)
{
    sm_pqr_values *values = &cursor->values;
    if (cursor->horizon < values->index + LOOKAHEAD) {
        size_t count = sm_pqr_values_look_ahead(values, sm_pqr_piece_bytes(cursor->pages.loader->job));
        cursor->horizon = count == SIZE_MAX ? count : values->index + count;
        put_to_rest(cursor);
    }
    return SM_MIN(cursor->page_left, cursor->horizon - values->index);
}

sm_status sm_pqr_cursor_forecast(sm_pqr_cursor *cursor, uint64_t *cost, uint64_t *rows, sm_error *error)
{
    SM_TRY(ensure_page(cursor, error));
    const sm_pqr_leaf *leaf = cursor->leaf;
    uint64_t foreseen = foreseen_entries(cursor);
    uint64_t entry_cost = cursor->values.cost + (leaf->max_definition ? 1u : 0u) + (leaf->width ? 0u : 4u);
    if (!leaf->max_repetition) {
        *cost += entry_cost;
        if (!leaf->width) /* The next page's values may be far longer. */
            *rows = SM_MIN(*rows, SM_MAX(foreseen, 1));
        return SM_OK;
    }
    /* Long lists may come all together, so only the rows just ahead can tell. */
    uint8_t levels[FORECAST_ENTRIES];
    size_t seen = (size_t)SM_MIN(foreseen, FORECAST_ENTRIES), begun = 0, ignored = 0;
    sm_pqr_hybrid ahead = cursor->repetitions;
    if (!sm_pqr_hybrid_read_levels(&ahead, levels, seen, leaf->max_repetition, &ignored))
        return report(cursor, cursor->page, SM_ERROR_DATA, error);
    for (size_t i = 0; i < seen; i++)
        begun += !levels[i];
    begun = SM_MAX(begun, 1);
    *cost += ((entry_cost + 1) * seen + begun - 1) / begun;
    *rows = SM_MIN(*rows, begun);
    return SM_OK;
}

static sm_status read_levels(sm_pqr_hybrid *levels, uint8_t max, size_t count, sm_buffer *into,
                             size_t *at_max)
{
    *at_max = max ? 0 : count;
    if (!max)
        return SM_OK;
    uint8_t *to = sm_buffer_reserve(into, count);
    if (!to)
        return SM_ERROR_MEMORY;
    into->size += count;
    return sm_pqr_hybrid_read_levels(levels, to, count, max, at_max) ? SM_OK : SM_ERROR_DATA;
}

/* They are all in the current page. */
static sm_status read_entries(sm_pqr_cursor *cursor, size_t entries, sm_pqr_vector *into, sm_error *error)
{
    const sm_pqr_leaf *leaf = cursor->leaf;
    size_t count, before = sm_pqr_vector_bytes(into);
    SM_TRY(report(
        cursor, cursor->page,
        read_levels(&cursor->repetitions, leaf->max_repetition, entries, &into->repetitions, &count), error));
    SM_TRY(report(
        cursor, cursor->page,
        read_levels(&cursor->definitions, leaf->max_definition, entries, &into->definitions, &count), error));
    SM_TRY(report(cursor, cursor->page, sm_pqr_values_read(&cursor->values, count, into, error), error));
    cursor->unrested += sm_pqr_vector_bytes(into) - before;
    if (cursor->unrested > BYTES_BETWEEN_RESTS)
        put_to_rest(cursor);
    into->entries += entries;
    if (cursor->is_verifying)
        SM_TRY(sm_pqr_audit_values(&cursor->audit, into, entries, count, error));
    cursor->chunk_left -= entries;
    cursor->page_left -= entries;
    if (!cursor->page_left) {
        cursor->page = NULL;
        sm_pqr_pages_release(&cursor->pages);
    }
    return SM_OK;
}

/* A row of a list ends only where the next begins, which may be in a later page. */
static sm_status read_lists(sm_pqr_cursor *cursor, size_t rows, sm_pqr_vector *into, sm_error *error)
{
    size_t begun = 0;
    for (bool complete = false; !complete && cursor->chunk_left;) {
        SM_TRY(ensure_page(cursor, error));
        uint8_t levels[LOOKAHEAD];
        size_t seen = (size_t)SM_MIN(cursor->page_left, LOOKAHEAD), taken = 0, ignored = 0;
        sm_pqr_hybrid ahead = cursor->repetitions;
        if (!sm_pqr_hybrid_read_levels(&ahead, levels, seen, cursor->leaf->max_repetition, &ignored) ||
            (!begun && levels[0]))
            return report(cursor, cursor->page, SM_ERROR_DATA, error);
        for (; taken < seen && (levels[taken] || begun < rows); taken++)
            begun += !levels[taken];
        complete = taken < seen;
        SM_TRY(read_entries(cursor, taken, into, error));
    }
    return begun == rows ? SM_OK : fail_chunk(cursor, error);
}

static sm_status read_flat(sm_pqr_cursor *cursor, size_t rows, sm_pqr_vector *into, sm_error *error)
{
    for (size_t taken; rows; rows -= taken) {
        SM_TRY(ensure_page(cursor, error));
        taken = (size_t)SM_MIN(rows, cursor->page_left);
        SM_TRY(read_entries(cursor, taken, into, error));
    }
    return SM_OK;
}

sm_status sm_pqr_cursor_read(sm_pqr_cursor *cursor, size_t rows, sm_pqr_vector *into, sm_error *error)
{
    sm_status status = (cursor->leaf->max_repetition ? read_lists : read_flat)(cursor, rows, into, error);
    put_to_rest(cursor);
    return status;
}

sm_status sm_pqr_cursor_finish(sm_pqr_cursor *cursor, sm_error *error)
{
    if (cursor->chunk_left)
        return fail_chunk(cursor, error);
    return cursor->is_verifying ? sm_pqr_audit_finish(&cursor->audit, error) : SM_OK;
}
