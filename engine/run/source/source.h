/* The iterator that reads a job's inputs: it keeps the workers decoding ahead, binding and running the
 * stages. */
#ifndef SM_RUN_SOURCE_SOURCE_H
#define SM_RUN_SOURCE_SOURCE_H

#include "run/causes.h"
#include "run/inputs/inputs.h"
#include "run/iterator.h"

typedef struct sm_source sm_source;

/* Opens the first input and reads no rows yet. On failure `source` is NULL. */
sm_status sm_source_open(sm_job *job, const sm_source_request *request, sm_source **source, sm_error *error);
void sm_source_close(sm_source *source); /* `source` may be NULL. */

/* Its buffers are freed when it gives its last batch, so the next stage can have the memory. */
sm_iterator *sm_source_iterator(sm_source *source);

/* Before the first batch: adds work for each finished batch, run on the worker that decoded it. `scratch`
 * belongs to that batch, and keeps what this left in it until sm_source_scratch. */
void sm_source_prepare_with(sm_source *source,
                            sm_status (*prepare)(void *, const sm_batch *, sm_buffer *, sm_error *),
                            void *context);

/* What `prepare` made for the batch that was given last. */
sm_span sm_source_scratch(const sm_source *source);

/* The reader of the input now being read. */
sm_reader *sm_source_reader(sm_source *source);

/* What the survey found. Its `fingerprint` differs if any input has changed. */
const sm_inputs *sm_source_inputs(const sm_source *source);

/* Of the rows that this run has skipped so far. */
const sm_causes *sm_source_causes(const sm_source *source);

/* After SM_REDO, with its message still in `error`: reads the rest of the input for its types alone, and
 * widens `widenings`, with which to open a new source. Fails with that message if there can be no second
 * pass, or if that would do no better. */
sm_status sm_source_scan(sm_source *source, sm_widenings *widenings, sm_error *error);

/* Whether the output needs them before its first row, and only a scan can tell. */
bool sm_source_lacks_geometry_types(const sm_source *source);

/* For an output whose schema cannot change, before the first batch: if the types are not certain and the
 * input can be read twice, scans it and opens `source` again. `widenings` are those of `request`. */
sm_status sm_source_settle_types(sm_source **source, const sm_source_request *request,
                                 sm_widenings *widenings, sm_error *error);

#endif
