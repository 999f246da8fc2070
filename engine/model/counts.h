/* What became of the rows, and where a run stands. Both are stored in journals. */
#ifndef SM_MODEL_COUNTS_H
#define SM_MODEL_COUNTS_H

#include "shapemill.h"

/* Indexes of sm_report.repairs: only ever appended. */
typedef enum {
    SM_REPAIR_RING_CLOSED,
    SM_REPAIR_RING_DROPPED,
    SM_REPAIR_LINE_DROPPED,
    SM_REPAIR_GEOMETRY_NULLED, /* No part was left. */
    SM_REPAIR_RING_ROLE,       /* A ring's winding belied its role as shell or hole. */
    SM_REPAIR_MADE_VALID,
    SM_REPAIR_CHARACTER_CUT,
    SM_REPAIR_DECIMAL_COMMA,
    SM_REPAIR_COLUMN_RENAMED,
    SM_REPAIR_COLUMN_WIDENED,
    SM_REPAIR_BLANK_ROW,
    SM_REPAIR_HEADER_REPEATED,
    SM_REPAIR_SHORT_ROW,
    SM_REPAIR_NO_POSITION,
    SM_REPAIR_STRAIGHTENED,
    SM_REPAIR_STRAY_QUOTE,
    SM_REPAIR_TEXT_CUT,
    SM_REPAIR_UNIT_ROW,
    SM_REPAIR_TOTAL_ROW,
    SM_REPAIR_NOT_COMPARED,
    SM_REPAIR_ROUTE_CUT,
    SM_REPAIR_SHAPE_CUT,
    SM_REPAIR_ARC_MADE_LINE,
    SM_REPAIR_CODE_WITHOUT_LABEL,
    SM_REPAIR_KINDS
} sm_repair;

_Static_assert(SM_REPAIR_KINDS <= SM_REPAIR_SLOTS, "callers' reports have no room for more");

typedef struct {
    uint64_t rows_out, rows_skipped, rows_deleted, rows_filtered, rows_incomplete, other_relations,
        rows_added;
    uint64_t repairs[SM_REPAIR_KINDS];
} sm_counts;

/* Whether a repair leaves a row with less than it should have, so that its count is also a warning. */
bool sm_repair_is_warned_of(size_t index);

void sm_counts_add(sm_counts *total, const sm_counts *more);

/* Refuses a caller's report, which may be NULL, that could only stay empty. */
sm_status sm_report_check(const sm_report *report, sm_error *error);

/* Fills as much of the caller's report, which may be NULL, as its `struct_size` has room for. */
void sm_report_deliver(sm_report *to, sm_report from, const sm_counts *counts);

/* Where an iterator of batches stands. Only the iterator that made it knows what the fields mean, except that
 * adding N to a batch's `row` gives the checkpoint N rows into that batch. */
typedef struct {
    uint64_t input, piece, row;
    uint64_t first_row; /* Of the piece's rows as they are read, if it gives several batches. */
    uint64_t piece_record, piece_bytes; /* To check that a later run cuts the same piece. */
    uint64_t records, geometry_types, rejects_size;
    sm_counts before;
} sm_checkpoint;

#endif
