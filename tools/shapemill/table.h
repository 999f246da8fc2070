/* The table that ends a conversion into a folder. Its rows wait in temporary files, so that memory stays
 * flat. */
#ifndef SHAPEMILL_TABLE_H
#define SHAPEMILL_TABLE_H

#include "report.h"

/* Starts zeroed. */
typedef struct {
    FILE *rows, *notes;
    int width; /* Of the longest name. */
    size_t done, kept, failed, noted;
    sm_report total;
} outcome_table;

void add_to_table(outcome_table *table, const result *done);

/* With `print`: a row for each output and a total, and then the errors and the first warnings again. */
void end_table(outcome_table *table, bool print);

#endif
