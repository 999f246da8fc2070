#include "io/sorter/spill.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <xxhash.h>

#include "io/path.h"

char *sm_sorter_spill_path(sm_budget *budget, const char *output, const char *folder)
{
    char *home = sm_path_folder(budget, output), *path = NULL;
    if (home && sm_path_same_file(home, folder)) {
        path = sm_path_format(budget, "%s.sort.partial", output);
    } else if (home) {
        char resolved[PATH_MAX];
        const char *whole = realpath(home, resolved) ? resolved : home;
        path = sm_path_format(budget, "%s/%s.%08" PRIx32 ".sort.partial", folder, sm_path_name(output),
                              (uint32_t)XXH3_64bits(whole, strlen(whole)));
    }
    sm_free(budget, home);
    return path;
}

uint64_t sm_spill_records(const sm_spill *spill)
{
    size_t count = sm_spill_count(spill);
    const sm_run *last = count ? &sm_spill_runs(spill)[count - 1] : NULL;
    return last ? last->first + last->count : 0;
}

/* False if the run neither follows the listed ones nor holds exactly the records of some of them. */
static bool list_run(sm_spill *spill, const sm_run *run)
{
    if (run->first >= sm_spill_records(spill)) {
        if (run->first > sm_spill_records(spill))
            return false;
        sm_buffer_append(&spill->table, run, run->count ? sizeof *run : 0);
        return true;
    }
    sm_run *runs = sm_spill_runs(spill);
    size_t count = sm_spill_count(spill), from = 0;
    for (size_t above = count; above - from > 1;) {
        size_t middle = from + (above - from) / 2;
        *(runs[middle].first <= run->first ? &from : &above) = middle;
    }
    size_t to = from;
    uint64_t covered = 0;
    while (to < count && covered < run->count)
        covered += runs[to++].count;
    if (runs[from].first != run->first || covered != run->count || to == from)
        return false;
    runs[from] = *run;
    if (to > from + 1)
        memmove(runs + from + 1, runs + to, (count - to) * sizeof *runs);
    spill->table.size -= (to - from - 1) * sizeof *runs;
    return true;
}

static void keep_bookmark(sm_spill *spill, const void *bookmark)
{
    spill->bookmark.size = 0;
    sm_buffer_append(&spill->bookmark, bookmark, spill->request->bookmark_size);
}

/* Rebuilds the table from the journal, which is cut at the entry of `bad` if that is given. */
static sm_status replay(sm_spill *spill, const sm_run *bad, sm_journal_entry *entry, sm_error *error)
{
    const sm_sorter_request *request = spill->request;
    spill->table.size = 0;
    entry->start = entry->end = 0;
    for (;;) {
        bool found;
        SM_TRY(sm_journal_next(request->journal, SM_ENTRY_SORT, entry, &found, error));
        if (!found)
            return SM_OK;
        sm_run run;
        bool has_bookmark = entry->payload.size == sizeof run + request->bookmark_size;
        if (!has_bookmark && entry->payload.size != sizeof run)
            break;
        memcpy(&run, entry->payload.data, sizeof run);
        if ((bad && memcmp(&run, bad, sizeof run) == 0) || !list_run(spill, &run))
            break;
        if (has_bookmark)
            keep_bookmark(spill, entry->payload.data + sizeof run);
        SM_TRY(sm_buffer_status(&spill->table, error));
        SM_TRY(sm_buffer_status(&spill->bookmark, error));
    }
    return sm_journal_cut(request->journal, entry->start, error);
}

static sm_status check_run(sm_spill *spill, const sm_run *run, bool *sound, sm_error *error)
{
    *sound = run->size <= spill->file.size && run->offset <= spill->file.size - run->size;
    if (!*sound)
        return SM_OK;
    uint8_t *block = sm_buffer_reserve(&spill->entry, SM_RUN_BLOCK);
    if (!block)
        return sm_fail_memory(error);
    uint64_t hash = 0;
    for (uint64_t done = 0; done < run->size; done += SM_RUN_BLOCK) {
        size_t size = (size_t)SM_MIN(run->size - done, SM_RUN_BLOCK);
        SM_TRY(sm_file_read_at(&spill->file, run->offset + done, block, size, error));
        hash = XXH3_64bits_withSeed(block, size, hash);
    }
    *sound = hash == run->hash;
    return SM_OK;
}

/* Forgetting a bad run brings back those that it replaced, which may be gone too: hence the repeat. */
static sm_status restore(sm_spill *spill, sm_journal_entry *entry, sm_error *error)
{
    SM_TRY(replay(spill, NULL, entry, error));
    for (size_t i = 0; i < sm_spill_count(spill);) {
        sm_run run = sm_spill_runs(spill)[i++];
        bool sound;
        SM_TRY(check_run(spill, &run, &sound, error));
        if (sound)
            continue;
        SM_TRY(replay(spill, &run, entry, error));
        i = 0;
    }
    for (size_t i = 0; i < sm_spill_count(spill); i++)
        spill->end = SM_MAX(spill->end, sm_spill_runs(spill)[i].offset + sm_spill_runs(spill)[i].room);
    return SM_OK;
}

sm_status sm_spill_open(sm_spill *spill, const sm_sorter_request *request, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(request->budget);
    *spill = (sm_spill){ .request = request, .table = empty, .bookmark = empty, .entry = empty };
    if (!request->journal)
        return SM_OK;
    if (sm_path_inspect(request->spill_path, NULL) == SM_PATH_FILE)
        SM_TRY(sm_file_open(&spill->file, request->budget, request->spill_path, SM_FILE_UPDATE, error));

    sm_journal_entry entry = { .payload = empty };
    sm_status status = restore(spill, &entry, error);
    sm_buffer_free(&entry.payload);
    sm_buffer_free(&spill->entry);
    if (status == SM_OK && spill->file.size > spill->end)
        return sm_file_truncate(&spill->file, spill->end, error);
    return status;
}

void sm_spill_close(sm_spill *spill, bool keep)
{
    if (spill->file.path && spill->request->journal && !(keep && sm_spill_count(spill)))
        sm_path_remove(spill->file.path);
    sm_file_close(&spill->file);
    sm_buffer_free(&spill->table);
    sm_buffer_free(&spill->bookmark);
    sm_buffer_free(&spill->entry);
}

sm_status sm_spill_reserve(sm_spill *spill, sm_run *run, uint64_t room, sm_error *error)
{
    const sm_sorter_request *request = spill->request;
    if (room >= 16 * SM_RUN_BLOCK) /* The page cache takes aligned blocks in less time. */
        spill->end += -spill->end % SM_RUN_BLOCK;
    run->offset = spill->end;
    run->room = room;
    spill->end += room;
    if (spill->file.path)
        return SM_OK;
    if (request->journal)
        return sm_file_open(&spill->file, request->budget, request->spill_path, SM_FILE_UPDATE, error);
    return sm_file_open_temporary(&spill->file, request->budget, request->folder, error);
}

sm_status sm_spill_commit(sm_spill *spill, const sm_run *run, const void *bookmark, sm_error *error)
{
    list_run(spill, run);
    SM_TRY(sm_buffer_status(&spill->table, error));
    if (!spill->request->journal)
        return SM_OK;
    spill->entry.size = 0;
    sm_buffer_append(&spill->entry, run, sizeof *run);
    if (bookmark) {
        sm_buffer_append(&spill->entry, bookmark, spill->request->bookmark_size);
        keep_bookmark(spill, bookmark);
    }
    SM_TRY(sm_buffer_status(&spill->entry, error));
    SM_TRY(sm_buffer_status(&spill->bookmark, error));
    return sm_journal_append(spill->request->journal, SM_ENTRY_SORT, sm_buffer_span(&spill->entry), error);
}

void sm_spill_release(const sm_spill *spill, const sm_run *run)
{
    if (run->room)
        sm_system_discard(spill->file.fd, run->offset, run->room);
}

sm_status sm_run_write_blocks(sm_run_writer *writer, sm_span bytes, sm_error *error)
{
    sm_run *run = writer->run;
    for (size_t at = 0; writer->spill->request->journal && at < bytes.size; at += SM_RUN_BLOCK)
        run->hash = XXH3_64bits_withSeed(bytes.data + at, SM_MIN(bytes.size - at, SM_RUN_BLOCK), run->hash);
    uint64_t offset = run->offset + writer->written;
    writer->written += bytes.size;
    return sm_file_write_at(&writer->spill->file, offset, bytes, error);
}

sm_status sm_run_flush(sm_run_writer *writer, sm_error *error)
{
    sm_span bytes = { writer->block, writer->filled };
    writer->filled = 0;
    return sm_run_write_blocks(writer, bytes, error);
}
