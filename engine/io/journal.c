#include "io/journal.h"

#include <xxhash.h>

#include "io/file.h"
#include "io/path.h"

/* An entry is this header and then its payload. The sum covers the payload, the kind and the entry's
 * position, so an entry is worthless anywhere but where it was written. */
typedef struct {
    uint32_t kind, size;
    uint64_t sum;
} entry_header;

struct sm_journal {
    sm_file file;
    uint64_t size;
};

static uint64_t entry_sum(uint64_t position, uint32_t kind, sm_span payload)
{
    return XXH3_64bits_withSeed(payload.data, payload.size, position << 8 ^ kind);
}

/* Reads the entry after `entry`. `kind` is 0 if there is no sound one. */
static sm_status read_next(const sm_journal *journal, sm_journal_entry *entry, uint32_t *kind,
                           sm_error *error)
{
    entry_header header;
    uint64_t start = entry->end;
    *kind = 0;
    if (start + sizeof header > journal->size)
        return SM_OK;
    SM_TRY(sm_file_read_at(&journal->file, start, &header, sizeof header, error));
    if (header.size > journal->size - start - sizeof header)
        return SM_OK;
    entry->payload.size = 0;
    uint8_t *payload = sm_buffer_reserve(&entry->payload, header.size);
    if (!payload)
        return sm_fail_memory(error);
    SM_TRY(sm_file_read_at(&journal->file, start + sizeof header, payload, header.size, error));
    if (header.sum != entry_sum(start, header.kind, (sm_span){ payload, header.size }))
        return SM_OK;
    entry->payload.size = header.size;
    entry->start = start;
    entry->end = start + sizeof header + header.size;
    *kind = header.kind;
    return SM_OK;
}

static sm_status drop_torn_tail(sm_journal *journal, sm_error *error)
{
    sm_journal_entry entry = { .payload = sm_buffer_on(journal->file.budget) };
    sm_status status = SM_OK;
    for (uint32_t kind = 1; status == SM_OK && kind;)
        status = read_next(journal, &entry, &kind, error);
    sm_buffer_free(&entry.payload);
    return status == SM_OK ? sm_journal_cut(journal, entry.end, error) : status;
}

static sm_status open_locked(sm_journal *journal, sm_budget *budget, const char *path, sm_error *error)
{
    bool locked;
    SM_TRY(sm_file_open(&journal->file, budget, path, SM_FILE_UPDATE, error));
    SM_TRY(sm_file_lock(&journal->file, &locked, error));
    if (!locked)
        return sm_fail(error, SM_ERROR_EXISTS, path,
                       "another run is writing this output; wait for it to end, or stop it");
    sm_path_inspect(path, &journal->size); /* The lock's last holder may have written since we opened it. */
    return drop_torn_tail(journal, error);
}

sm_status sm_journal_open(sm_budget *budget, const char *path, sm_journal **opened, sm_error *error)
{
    sm_journal *journal = *opened = sm_alloc(budget, sizeof *journal);
    if (!journal)
        return sm_fail_memory(error);
    sm_status status = open_locked(journal, budget, path, error);
    if (status != SM_OK) {
        uint64_t size = 1;
        if (status != SM_ERROR_EXISTS && sm_path_inspect(path, &size) == SM_PATH_FILE && !size)
            sm_path_remove(path);
        sm_file_close(&journal->file);
        sm_free(budget, journal);
        *opened = NULL;
    }
    return status;
}

sm_status sm_journal_append(sm_journal *journal, sm_entry_kind kind, sm_span payload, sm_error *error)
{
    if (!journal)
        return SM_OK;
    entry_header header = { kind, (uint32_t)payload.size, entry_sum(journal->size, kind, payload) };
    SM_TRY(sm_file_write_at(&journal->file, journal->size, (sm_span){ (uint8_t *)&header, sizeof header },
                            error));
    SM_TRY(sm_file_write_at(&journal->file, journal->size + sizeof header, payload, error));
    journal->size += sizeof header + payload.size;
    return SM_OK;
}

sm_status sm_journal_next(sm_journal *journal, sm_entry_kind kind, sm_journal_entry *entry, bool *found,
                          sm_error *error)
{
    uint32_t met = 0;
    *found = false;
    if (!journal)
        return SM_OK;
    sm_journal_entry walk = *entry;
    sm_status status;
    do
        status = read_next(journal, &walk, &met, error);
    while (status == SM_OK && met && met != kind);
    *found = met != 0;
    entry->payload = walk.payload;
    if (*found)
        *entry = walk;
    return status;
}

sm_status sm_journal_cut(sm_journal *journal, uint64_t position, sm_error *error)
{
    if (!journal || position >= journal->size)
        return SM_OK;
    journal->size = position;
    return sm_file_truncate(&journal->file, position, error);
}

void sm_journal_close(sm_journal *journal, bool remove)
{
    if (!journal)
        return;
    sm_budget *budget = journal->file.budget;
    if (remove) /* While it is still locked. */
        sm_path_remove(journal->file.path);
    sm_file_close(&journal->file);
    sm_free(budget, journal);
}
