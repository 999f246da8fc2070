/* One call of the library, watched while it runs, and what came of it. */
#ifndef SHAPEMILL_TASK_H
#define SHAPEMILL_TASK_H

#include "arguments.h"

typedef struct {
    const char *const *inputs; /* For verify, the sources. */
    size_t input_count;
    const char *file; /* The output, or the file to verify or describe. */

    sm_status status;
    bool bad_options; /* They would fail with any input. */
    char *error;      /* NULL on success. */
    text_list warnings;
    sm_report report;
    double seconds;
} task;

/* Runs the command on the task's files, and prints its progress, warnings, error and JSON line. */
void run_task(const arguments *parsed, task *job);
void free_task(task *job);

/* Whether standard error is to hold JSON alone, because the data has standard output. */
bool json_has_stderr(const arguments *parsed, const task *job);

#endif
