/* The command line. */
#ifndef SHAPEMILL_ARGUMENTS_H
#define SHAPEMILL_ARGUMENTS_H

#include "shapemill.h"
#include "text.h"

typedef uint32_t command; /* SM_CONVERT, SM_INFO and so on. */

typedef struct {
    command command;
    char **paths;
    size_t path_count;
    text_list sources;
    bool json, quiet;
    sm_options options;
    sm_settings *settings; /* What `options` points into. */
} arguments;

/* Exits after --help or --version, and on wrong usage. */
void parse_arguments(int argc, char **argv, arguments *parsed);
void free_arguments(arguments *parsed);

#endif
