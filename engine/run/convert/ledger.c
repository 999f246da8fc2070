#include "run/convert/ledger.h"

#include <inttypes.h>

#include "io/path.h"

sm_status sm_ledger_open(sm_ledger *ledger, sm_budget *budget, const char *folder, uint64_t identity,
                         sm_error *error)
{
    *ledger = (sm_ledger){ .hashes = sm_buffer_on(budget) };
    char *path = sm_path_format(budget, "%s/.shapemill-%016" PRIx64 ".journal", folder, identity);
    sm_status status = path ? sm_path_make_parents(path, error) : sm_fail_memory(error);
    if (status == SM_OK)
        status = sm_journal_open(budget, path, &ledger->journal, error);
    sm_free(budget, path);
    sm_journal_entry entry = { .payload = sm_buffer_on(budget) };
    for (bool found = true; status == SM_OK && found;) {
        status = sm_journal_next(ledger->journal, SM_ENTRY_OUTPUT, &entry, &found, error);
        if (found && entry.payload.size == sizeof(uint64_t))
            sm_buffer_append(&ledger->hashes, entry.payload.data, entry.payload.size);
    }
    sm_buffer_free(&entry.payload);
    return status == SM_OK ? sm_buffer_status(&ledger->hashes, error) : status;
}

bool sm_ledger_has(sm_ledger *ledger, uint64_t hash)
{
    size_t count = ledger->hashes.size / sizeof hash;
    for (size_t i = 0; i < count; i++) {
        size_t place = (ledger->next + i) % count;
        if (sm_load_u64(ledger->hashes.data + place * sizeof hash) == hash) {
            ledger->next = place + 1;
            return true;
        }
    }
    return false;
}

sm_status sm_ledger_add(sm_ledger *ledger, uint64_t hash, sm_error *error)
{
    return sm_journal_append(ledger->journal, SM_ENTRY_OUTPUT,
                             (sm_span){ (const uint8_t *)&hash, sizeof hash }, error);
}

void sm_ledger_close(sm_ledger *ledger, bool keep)
{
    sm_journal_close(ledger->journal, !keep);
    sm_buffer_free(&ledger->hashes);
}
