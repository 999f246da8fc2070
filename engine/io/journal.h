/* The record of a partial run: checksummed entries, each appended after the data it vouches for.
 *
 * Nothing is synced. On a restart each stage reads its own entries, checks its data against them, and
 * cuts the journal at the first that fails. Stages run in the order of their kinds, so a cut also
 * forgets all that was built on the bad data. */
#ifndef SM_IO_JOURNAL_H
#define SM_IO_JOURNAL_H

#include "base/buffer.h"

typedef struct sm_journal sm_journal;

/* Stored in journals: the numbers never change. */
typedef enum {
    SM_ENTRY_JOB = 1,
    SM_ENTRY_SORT = 2,
    SM_ENTRY_DATASET = 3,
    SM_ENTRY_WRITER = 4,
    SM_ENTRY_OUTPUT = 5
} sm_entry_kind;

/* A walk over the entries. Start with a zeroed one whose `payload` has a budget. */
typedef struct {
    uint64_t start, end; /* Of the current entry. */
    sm_buffer payload;
} sm_journal_entry;

/* Opens or creates the journal, locks it (SM_ERROR_EXISTS if another run has), and drops a torn tail. */
sm_status sm_journal_open(sm_budget *budget, const char *path, sm_journal **journal, sm_error *error);

/* A NULL journal, as for a pipe, is accepted by all of these: it has no entries and keeps none. */
sm_status sm_journal_append(sm_journal *journal, sm_entry_kind kind, sm_span payload, sm_error *error);
sm_status sm_journal_next(sm_journal *journal, sm_entry_kind kind, sm_journal_entry *entry, bool *found,
                          sm_error *error);

/* Forgets every entry from `position` (an entry's `start` or `end`, or 0 for all) on. */
sm_status sm_journal_cut(sm_journal *journal, uint64_t position, sm_error *error);

void sm_journal_close(sm_journal *journal, bool remove);

#endif
