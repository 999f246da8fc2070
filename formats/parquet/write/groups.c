#include "parquet/write/groups.h"

#include <inttypes.h>

#include "io/adopt.h"

/* A journal entry is this, and then the row group's entry in the catalog. */
typedef struct {
    sm_checksum checksum;
    sm_checkpoint next;
    sm_extent extent;
} journal_entry;

static sm_status add_to_catalog(sm_groups *groups, sm_span entry, const sm_extent *extent, sm_error *error)
{
    sm_group_entry group;
    memcpy(&group, entry.data, sizeof group);
    sm_status status = sm_spool_append(&groups->catalog, entry, error);
    if (status == SM_ERROR_IO && !groups->layout->has_page_index)
        return sm_fail(error, SM_ERROR_IO, NULL,
                       "after %" PRIu64 " rows the Parquet footer no longer fits in memory, and %s cannot be "
                       "written to; pass a larger --row-group-size, or a --temp-dir",
                       groups->rows, groups->catalog.folder);
    groups->count++;
    groups->rows += group.rows;
    groups->group_offset = group.offset + group.stored_size;
    sm_extent_merge(&groups->extent, extent);
    return status;
}

static sm_status restore(sm_groups *groups, sm_journal_entry *entry, sm_error *error)
{
    for (bool adopted;;) {
        journal_entry point;
        SM_TRY(sm_adopt_next_entry(groups->output, groups->journal, entry,
                                   sizeof point + sizeof(sm_group_entry), &adopted, error));
        if (!adopted)
            return SM_OK;
        memcpy(&point, entry->payload.data, sizeof point);
        sm_span rest = { entry->payload.data + sizeof point, entry->payload.size - sizeof point };
        SM_TRY(add_to_catalog(groups, rest, &point.extent, error));
        groups->resume = point.next;
        groups->is_resumable = true;
        SM_TRY(sm_job_progress(groups->layout->job, "resuming", groups->rows,
                               (double)point.checksum.end / (double)sm_output_file(groups->output)->size,
                               error));
    }
}

sm_status sm_groups_open(sm_groups *groups, const sm_layout *layout, sm_output *output, sm_journal *journal,
                         sm_error *error)
{
    sm_job *job = layout->job;
    *groups = (sm_groups){ .layout = layout,
                           .output = output,
                           .journal = journal,
                           .held = sm_spool_on(&job->budget, layout->held_bytes, job->temp_dir),
                           .catalog = sm_spool_on(&job->budget, layout->catalog_bytes, job->temp_dir),
                           .entry = sm_buffer_on(&job->budget),
                           .group_offset = sizeof SM_PARQUET_MAGIC - 1,
                           .extent = SM_EMPTY_EXTENT };
    groups->pages = sm_alloc_array(&job->budget, layout->leaf_count, sizeof *groups->pages);
    if (!groups->pages)
        return sm_fail_memory(error);
    for (size_t i = 0; i < layout->leaf_count; i++)
        groups->pages[i] = sm_buffer_on(&job->budget);
    sm_journal_entry entry = { .payload = sm_buffer_on(&job->budget) };
    sm_status status = restore(groups, &entry, error);
    sm_buffer_free(&entry.payload);
    return status != SM_OK || groups->count ? status
                                            : sm_output_write(output, sm_span_of(SM_PARQUET_MAGIC), error);
}

sm_status sm_groups_add_page(sm_groups *groups, const sm_leaf *leaf, const sm_encoded_page *page,
                             sm_error *error)
{
    sm_page_facts facts = page->facts;
    sm_span sections[] = { sm_buffer_span(&page->header), sm_buffer_span(&page->body) };
    bool is_held = leaf->role != SM_LEAF_GEOMETRY;
    facts.offset = is_held ? groups->held.size : sm_output_position(groups->output);
    for (size_t i = 0; i < SM_COUNT(sections); i++)
        SM_TRY(is_held ? sm_spool_append(&groups->held, sections[i], error)
                       : sm_output_write(groups->output, sections[i], error));
    groups->stored_bytes += facts.stored_size;
    groups->full_bytes += facts.full_size;
    sm_buffer *list = &groups->pages[leaf - groups->layout->leaves];
    sm_buffer_append(list, &facts, sizeof facts);
    return sm_buffer_status(list, error);
}

static sm_status release_page(sm_groups *groups, sm_page_facts *page, sm_error *error)
{
    uint64_t held_at = page->offset;
    page->offset = sm_output_position(groups->output);
    return sm_spool_copy(&groups->held, held_at, page->stored_size, groups->output, error);
}

/* A dictionary is finished last, but has to come first. */
static sm_status release_chunk(sm_groups *groups, sm_page_facts *pages, size_t count, sm_error *error)
{
    if (pages[count - 1].kind == SM_PAGE_DICTIONARY)
        SM_TRY(release_page(groups, &pages[--count], error));
    for (size_t i = 0; i < count; i++)
        SM_TRY(release_page(groups, &pages[i], error));
    return SM_OK;
}

sm_status sm_groups_end(sm_groups *groups, const sm_group_end *end, sm_error *error)
{
    const sm_layout *layout = groups->layout;
    journal_entry point = { .next = end->next, .extent = end->extent };
    sm_group_entry group = { end->rows, groups->group_offset, groups->stored_bytes, groups->full_bytes, 0 };
    sm_buffer *entry = &groups->entry;
    entry->size = 0;
    sm_buffer_append(entry, &point, sizeof point);
    sm_buffer_append(entry, &group, sizeof group);
    for (size_t i = 0; i < layout->leaf_count; i++) {
        sm_page_facts *pages = (void *)groups->pages[i].data;
        size_t count = groups->pages[i].size / sizeof *pages;
        if (layout->leaves[i].role != SM_LEAF_GEOMETRY)
            SM_TRY(release_chunk(groups, pages, count, error));
        sm_describe_chunk(layout, &layout->leaves[i], pages, count, &end->extent, entry);
        groups->pages[i].size = 0;
    }
    SM_TRY(sm_buffer_status(entry, error));
    sm_spool_clear(&groups->held);
    groups->stored_bytes = groups->full_bytes = 0;
    group.entry_size = entry->size - sizeof point;
    memcpy(entry->data + sizeof point, &group, sizeof group);
    SM_TRY(add_to_catalog(groups, (sm_span){ entry->data + sizeof point, (size_t)group.entry_size },
                          &end->extent, error));
    if (!groups->journal || end->is_last)
        return SM_OK;
    SM_TRY(sm_output_checksum(groups->output, &point.checksum, error));
    memcpy(entry->data, &point, sizeof point);
    SM_TRY(sm_journal_append(groups->journal, SM_ENTRY_WRITER, sm_buffer_span(entry), error));
    groups->is_resumable = true;
    return SM_OK;
}

void sm_groups_close(sm_groups *groups)
{
    if (!groups->layout)
        return;
    for (size_t i = 0; groups->pages && i < groups->layout->leaf_count; i++)
        sm_buffer_free(&groups->pages[i]);
    sm_free(&groups->layout->job->budget, groups->pages);
    sm_spool_close(&groups->held);
    sm_spool_close(&groups->catalog);
    sm_buffer_free(&groups->entry);
}
