/* The iterator that gives a source's rows in sorted order: by partition first, and then as --sort says. */
#ifndef SM_RUN_SORT_SORT_H
#define SM_RUN_SORT_SORT_H

#include "io/journal.h"
#include "run/source/source.h"

bool sm_sort_wanted(const sm_options *options);

/* Restores what the journal, which may be NULL, vouches for; open the writer after this. The source is
 * read at the iterator's first `next`, and must be open until the last batch. On failure `iterator` is NULL.
 */
sm_status sm_sort_open(sm_job *job, sm_source *source, sm_journal *journal, const char *output,
                       sm_iterator **iterator, sm_error *error);

/* Whether there is spilled work that a later run could use. */
bool sm_sort_resumable(const sm_iterator *iterator);

/* Closes the iterator, which may be NULL. The source's workers use it, so close the source first. */
void sm_sort_close(sm_iterator *iterator, bool keep_for_resume);

/* Removes the spill file that a stopped sort into `output` may have left. */
void sm_sort_discard(sm_job *job, const char *output);

#endif
