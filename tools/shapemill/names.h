/* The names of a batch's outputs. */
#ifndef SHAPEMILL_NAMES_H
#define SHAPEMILL_NAMES_H

#include "inputs.h"

/* For each input, a name with its subfolder and no extension. No two are equal, even ignoring case. */
text_list name_outputs(const input_list *inputs);

#endif
