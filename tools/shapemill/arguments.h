/* The command line. */
#ifndef SHAPEMILL_ARGUMENTS_H
#define SHAPEMILL_ARGUMENTS_H

#include "shapemill.h"
#include "text.h"

typedef enum { CONVERT = 1, INFO = 2, VERIFY = 4 } command;

typedef struct {
    command command;
    char **paths;
    size_t path_count;
    text_list sources;
    bool json, quiet;
    sm_options options;

    /* What `options` points into. */
    double bbox[4];
    text_list joined;
} arguments;

/* Exits after --help or --version, and on wrong usage. */
void parse_arguments(int argc, char **argv, arguments *parsed);
void free_arguments(arguments *parsed);

#endif
