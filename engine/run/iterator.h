/* Batches in order, pulled one at a time by the job's own thread. */
#ifndef SM_RUN_ITERATOR_H
#define SM_RUN_ITERATOR_H

#include "model/batch.h"

typedef struct sm_iterator sm_iterator;

struct sm_iterator {
    /* Gives a batch with its boxes, which may have no rows, valid until the next call; NULL at the end.
     * SM_REDO means that the schema is too narrow: see sm_source_scan. */
    sm_status (*next)(sm_iterator *iterator, const sm_batch **batch, sm_error *error);
    /* Before the first `next`: starts at a checkpoint that the same iterator gave an earlier run. */
    sm_status (*seek)(sm_iterator *iterator, const sm_checkpoint *checkpoint, sm_error *error);

    const sm_schema *schema; /* Its fields are each batch's first columns. */
    sm_counts counts;        /* Up to the end of the last batch given. */
    double fraction;         /* Likewise; negative when unknown. */
    uint64_t resumed_rows;   /* Rows whose work an earlier run had done. */
};

#endif
