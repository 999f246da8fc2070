/* The command's options: the library's, and then a few of its own. */
#ifndef SHAPEMILL_OPTIONS_H
#define SHAPEMILL_OPTIONS_H

#include "shapemill.h"

size_t option_count(void);
const sm_option *option_at(size_t index);

#endif
