/* What is printed when a task or a batch ends. All but the JSON goes to standard error. */
#ifndef SHAPEMILL_REPORT_H
#define SHAPEMILL_REPORT_H

#include "task.h"

void print_json_report(FILE *stream, command kind, const task *job);

/* For a task that succeeded: a line of totals, then a line for each kind of repair. */
void print_summary(command kind, const task *job);

/* A row for each task and a total, then every warning, repair and error again. */
void print_batch_table(const task *jobs, size_t count);

#endif
