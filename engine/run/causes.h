/* Why rows were skipped: a count for each kind of cause. */
#ifndef SM_RUN_CAUSES_H
#define SM_RUN_CAUSES_H

#include "model/batch.h"

#define SM_CAUSE_KINDS 16

typedef struct {
    uint64_t kind, count;
    char example[sizeof((sm_report *)0)->commonest_cause];
} sm_cause;

/* It starts zeroed. */
typedef struct {
    sm_cause causes[SM_CAUSE_KINDS];
} sm_causes;

/* Counts the batch's rejects. `input` is named in the examples, unless it is NULL. */
void sm_causes_add(sm_causes *all, const sm_batch *batch, const char *input);

/* Puts the commonest in the report, unless that has a commoner one. */
void sm_causes_report(const sm_causes *all, sm_report *report);

/* Fails if there were rows, and all were skipped. */
sm_status sm_check_some_row_was_good(const sm_counts *counts, const sm_report *report, sm_error *error);

#endif
