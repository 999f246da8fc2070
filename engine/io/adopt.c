#include "io/adopt.h"

sm_status sm_adopt_next_entry(sm_output *output, sm_journal *journal, sm_journal_entry *entry, size_t size,
                              bool *adopted, sm_error *error)
{
    bool found;
    sm_checksum checksum;
    assert(size >= sizeof checksum);
    *adopted = false;
    SM_TRY(sm_journal_next(journal, SM_ENTRY_WRITER, entry, &found, error));
    if (!found)
        return SM_OK;
    if (entry->payload.size >= size) {
        memcpy(&checksum, entry->payload.data, sizeof checksum);
        SM_TRY(sm_output_adopt(output, checksum, adopted, error));
    }
    return *adopted ? SM_OK : sm_journal_cut(journal, entry->start, error);
}
