#ifndef SHAPEMILL_HELP_H
#define SHAPEMILL_HELP_H

#include <stdint.h>

/* With the options of one command, or of all if `topic` is 0. */
void print_help(uint32_t topic);

#endif
