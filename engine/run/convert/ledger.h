/* The outputs that a batch has made so far, so that the same command can finish it after a kill. Each is
 * noted as a hash, in a hidden journal in the output folder. */
#ifndef SM_RUN_CONVERT_LEDGER_H
#define SM_RUN_CONVERT_LEDGER_H

#include "io/journal.h"

/* A zeroed ledger has no entries, keeps none, and may be closed. */
typedef struct {
    sm_journal *journal;
    sm_buffer hashes; /* Those of earlier runs. */
    size_t next;      /* Where to look first, as each run takes the inputs in the same order. */
} sm_ledger;

sm_status sm_ledger_open(sm_ledger *ledger, sm_budget *budget, const char *folder, uint64_t identity,
                         sm_error *error);
bool sm_ledger_has(sm_ledger *ledger, uint64_t hash);
sm_status sm_ledger_add(sm_ledger *ledger, uint64_t hash, sm_error *error);
void sm_ledger_close(sm_ledger *ledger, bool keep);

#endif
