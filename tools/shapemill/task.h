/* One call of the library, watched while it runs. */
#ifndef SHAPEMILL_TASK_H
#define SHAPEMILL_TASK_H

#include "arguments.h"

/* Runs the command, prints its progress, warnings, errors and results, and returns the exit status. */
int run_task(const arguments *parsed);

#endif
