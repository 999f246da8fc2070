/* What is printed when an output is finished or fails. All but the JSON goes to standard error. */
#ifndef SHAPEMILL_REPORT_H
#define SHAPEMILL_REPORT_H

#include "arguments.h"

typedef struct {
    const sm_outcome *outcome;
    char **given; /* The inputs, if the outcome is not the library's. */
    char *error;  /* NULL on success. */
    bool is_interrupted;
    text_list warnings, transformations;
    double *accuracies; /* One for each transformation. */
    double seconds;
} result;

const char *result_word(const result *done); /* "done", "kept", "interrupted" or "failed". */
const char *result_input(const result *done, size_t index);

void print_json_report(FILE *stream, command kind, const result *done);

/* For a success: a line of totals, then a line for each kind of repair. */
void print_summary(command kind, const result *done);
void print_repairs(FILE *stream, const sm_report *report);

#endif
