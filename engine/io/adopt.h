/* Resuming an output: taking over as much of an earlier run's bytes as the journal vouches for. */
#ifndef SM_IO_ADOPT_H
#define SM_IO_ADOPT_H

#include "io/journal.h"
#include "io/output.h"

/* Moves `entry` to the writer's next one, and `output` past the bytes that it vouches for. Its payload starts
 * with an sm_checksum, and has at least `size` bytes. `adopted` is false after the last entry that holds, and
 * the journal is cut there. */
sm_status sm_adopt_next_entry(sm_output *output, sm_journal *journal, sm_journal_entry *entry, size_t size,
                              bool *adopted, sm_error *error);

#endif
