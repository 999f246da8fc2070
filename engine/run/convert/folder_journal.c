#include "run/convert/folder_journal.h"

#include <inttypes.h>

#include "io/path.h"

sm_status sm_folder_journal_open(sm_folder_journal *journal, sm_budget *budget, const char *folder,
                                 uint64_t identity, sm_error *error)
{
    *journal = (sm_folder_journal){ .hashes = sm_buffer_on(budget) };
    char *path = sm_path_format(budget, "%s/.shapemill-%016" PRIx64 ".journal", folder, identity);
    sm_status status = path ? sm_path_make_parents(path, error) : sm_fail_memory(error);
    if (status == SM_OK)
        status = sm_journal_open(budget, path, &journal->journal, error);
    sm_free(budget, path);
    sm_journal_entry entry = { .payload = sm_buffer_on(budget) };
    for (bool found = true; status == SM_OK && found;) {
        status = sm_journal_next(journal->journal, SM_ENTRY_OUTPUT, &entry, &found, error);
        if (found && entry.payload.size == sizeof(uint64_t))
            sm_buffer_append(&journal->hashes, entry.payload.data, entry.payload.size);
    }
    sm_buffer_free(&entry.payload);
    return status == SM_OK ? sm_buffer_status(&journal->hashes, error) : status;
}

bool sm_folder_journal_has(sm_folder_journal *journal, uint64_t hash)
{
    size_t count = journal->hashes.size / sizeof hash;
    for (size_t i = 0; i < count; i++) {
        size_t position = (journal->next + i) % count;
        if (sm_load_u64(journal->hashes.data + position * sizeof hash) == hash) {
            journal->next = position + 1;
            return true;
        }
    }
    return false;
}

sm_status sm_folder_journal_add(sm_folder_journal *journal, uint64_t hash, sm_error *error)
{
    return sm_journal_append(journal->journal, SM_ENTRY_OUTPUT,
                             (sm_span){ (const uint8_t *)&hash, sizeof hash }, error);
}

void sm_folder_journal_close(sm_folder_journal *journal, bool keep)
{
    sm_journal_close(journal->journal, !keep);
    sm_buffer_free(&journal->hashes);
}
