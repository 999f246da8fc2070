/* The outputs that a conversion into a folder has made so far, so that the same command can finish it after a
 * kill. Each is noted as a hash, in a hidden journal in the output folder. */
#ifndef SM_RUN_CONVERT_FOLDER_JOURNAL_H
#define SM_RUN_CONVERT_FOLDER_JOURNAL_H

#include "io/journal.h"

/* A zeroed journal has no entries, keeps none, and may be closed. */
typedef struct {
    sm_journal *journal;
    sm_buffer hashes; /* Those of earlier runs. */
    size_t next;      /* Where to look first, as each run takes the inputs in the same order. */
} sm_folder_journal;

sm_status sm_folder_journal_open(sm_folder_journal *journal, sm_budget *budget, const char *folder,
                                 uint64_t identity, sm_error *error);
bool sm_folder_journal_has(sm_folder_journal *journal, uint64_t hash);
sm_status sm_folder_journal_add(sm_folder_journal *journal, uint64_t hash, sm_error *error);
void sm_folder_journal_close(sm_folder_journal *journal, bool keep);

#endif
