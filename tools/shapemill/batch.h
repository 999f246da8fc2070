/* Converting into a folder: one output for each input. */
#ifndef SHAPEMILL_BATCH_H
#define SHAPEMILL_BATCH_H

#include "arguments.h"

bool is_batch(const arguments *parsed);

/* Returns the exit status. */
int run_batch(const arguments *parsed);

#endif
