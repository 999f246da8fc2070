/* The one table of options, from which both the parser and --help work. */
#ifndef SHAPEMILL_OPTIONS_H
#define SHAPEMILL_OPTIONS_H

#include "arguments.h"

typedef struct option_spec option_spec;

struct option_spec {
    const char *name;  /* NULL in a heading. */
    const char *value; /* As --help shows it; NULL if the option takes none. */
    const char *help;
    unsigned commands; /* Those that accept it. */
    void (*set)(const option_spec *spec, const char *value, arguments *parsed);
    size_t target; /* An offset in `arguments`, or a flag bit, as `set` expects. */
};

extern const option_spec option_specs[];
extern const size_t option_spec_count;

void print_help(void);

#endif
