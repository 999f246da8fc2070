#include "run/inputs/archive.h"

#include <stdlib.h>

#include "io/path.h"
#include "run/inputs/candidate.h"

#define PLAIN_TEXT_EXTENSIONS ".txt,.dat"

/* `names` has its member and then its stem, each with a NUL. */
typedef struct {
    size_t member_at, stem_at;
    const sm_format *format;
    sm_rank rank;
    bool has_namesake;
} item;

typedef struct {
    sm_archive *archive;
    const sm_container *container;
    sm_span last_foreign; /* A dataset that is a folder has many members, and is named once. */
} listing;

static item *item_at(const sm_archive *archive, size_t index)
{
    return (item *)(void *)archive->items.data + index;
}

static const char *name_at(const sm_archive *archive, size_t at)
{
    return (const char *)archive->names.data + at;
}

static size_t add_name(sm_archive *archive, const char *name, size_t size)
{
    size_t at = archive->names.size;
    if (archive->input.member)
        sm_buffer_format(&archive->names, "%s/", archive->input.member);
    sm_buffer_append(&archive->names, name, size);
    sm_buffer_byte(&archive->names, 0);
    return at;
}

static sm_status add_item(sm_archive *archive, const char *name, const sm_candidate *found, sm_error *error)
{
    item added = { .format = found->format, .rank = found->identity.rank };
    added.member_at = add_name(archive, name, found->identity.member_size);
    added.stem_at = add_name(archive, name, found->stem_size);
    sm_buffer_append(&archive->items, &added, sizeof added);
    if (archive->names.failed || archive->items.failed)
        return sm_fail_memory(error);
    archive->first_rank = SM_MIN(archive->first_rank, added.rank);
    archive->count++;
    return SM_OK;
}

/* The member may be such a dataset, or lie in a folder that is one. */
static sm_status pass_over_if_foreign(listing *all, sm_span name, sm_error *error)
{
    const sm_foreign_format *foreign = NULL;
    sm_span start = { name.data, 0 };
    while (!foreign && ++start.size <= name.size)
        if (start.size == name.size || name.data[start.size] == '/')
            foreign = sm_foreign_format_of(start);
    if (!foreign || sm_span_equal(start, all->last_foreign))
        return SM_OK;
    all->last_foreign = start;
    sm_budget *budget = &all->archive->job->budget;
    char *path = sm_path_format(budget, "%s/%.*s", all->container->path, (int)start.size, start.data);
    if (!path)
        return sm_fail_memory(error);
    sm_error reason;
    sm_foreign_format_refuse(foreign, path, &reason);
    sm_free(budget, path);
    return all->archive->pass_over(all->archive->context, &reason, error);
}

/* Such a name says nothing of its format, so only --from can make it data. */
static bool is_plain_text(const sm_archive *archive, sm_span name)
{
    sm_span last = sm_name_basename(name);
    last.size = SM_MIN(last.size, strlen("readme"));
    return archive->from && archive->from->is_text && sm_name_ends_in(name, PLAIN_TEXT_EXTENSIONS) &&
           !sm_span_is(last, "readme");
}

static sm_status visit_member(void *context, sm_container_entry *entry, sm_error *error)
{
    listing *all = context;
    sm_archive *archive = all->archive;
    sm_span name = sm_span_of(entry->name);
    sm_candidate found;
    if (sm_candidate_by_name(entry->name, archive->from, &found)) {
        SM_TRY(sm_job_progress(archive->job, "listing", archive->count, -1, error));
        SM_TRY(sm_candidate_identify(&found, archive->job, all->container, entry->name, error));
        return found.identity.is_sidecar ? SM_OK : add_item(archive, entry->name, &found, error);
    }
    if (!is_plain_text(archive, name))
        return pass_over_if_foreign(all, name, error);
    found.format = archive->from;
    found.stem_size = name.size - sm_name_ends_in(name, PLAIN_TEXT_EXTENSIONS);
    found.identity.rank = SM_RANK_DOUBTFUL;
    return add_item(archive, entry->name, &found, error);
}

typedef struct {
    sm_span stem;
    item *owner;
} stem_entry;

static int compare_stems(const void *left, const void *right)
{
    const stem_entry *a = left, *b = right;
    int order = sm_name_compare(a->stem, b->stem);
    return order ? order : (int)a->owner->rank - (int)b->owner->rank;
}

/* A layer is called by its stem. Where several have one stem, as roads.csv beside roads.shp, that goes to the
 * one of the first rank, and the others keep their extensions. */
static sm_status find_namesakes(sm_archive *archive, sm_error *error)
{
    stem_entry *stems = sm_alloc_array(&archive->job->budget, archive->count + 1, sizeof *stems);
    if (!stems)
        return sm_fail_memory(error);
    for (size_t i = 0; i < archive->count; i++)
        stems[i] = (stem_entry){ .stem = sm_span_of(name_at(archive, item_at(archive, i)->stem_at)),
                                 .owner = item_at(archive, i) };
    qsort(stems, archive->count, sizeof *stems, compare_stems);
    for (size_t i = 1; i < archive->count; i++) {
        item *earlier = stems[i - 1].owner, *later = stems[i].owner;
        if (sm_name_compare(stems[i - 1].stem, stems[i].stem) != 0 || later->rank <= SM_RANK_FILE_SET_TABLE)
            continue;
        later->has_namesake = true;
        earlier->has_namesake |= earlier->rank == later->rank;
    }
    sm_free(&archive->job->budget, stems);
    return SM_OK;
}

sm_status sm_archive_list(sm_archive *archive, sm_error *error)
{
    sm_budget *budget = &archive->job->budget;
    listing all = { .archive = archive };
    archive->items = archive->names = sm_buffer_on(budget);
    archive->first_rank = SM_RANK_DOUBTFUL;
    SM_TRY(sm_input_open_archive(&archive->input, archive->job, &all.container, error));
    SM_TRY(all.container->ops->list(all.container, budget, "", visit_member, &all, error));
    return find_namesakes(archive, error);
}

sm_input sm_archive_get(const sm_archive *archive, size_t index, sm_rank *rank)
{
    const item *found = item_at(archive, index);
    sm_input input = archive->input;
    input.member = name_at(archive, found->member_at);
    input.layer = found->has_namesake ? input.member : name_at(archive, found->stem_at);
    input.format = found->format;
    *rank = found->rank;
    return input;
}

void sm_archive_free(sm_archive *archive)
{
    sm_buffer_free(&archive->items);
    sm_buffer_free(&archive->names);
}
