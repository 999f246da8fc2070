/* What `info` has found of one table, and how it is printed. */
#ifndef SM_RUN_LOOK_DESCRIPTION_H
#define SM_RUN_LOOK_DESCRIPTION_H

#include "run/inputs/list.h"

typedef struct {
    sm_job *job;
    const char *path;
    sm_input input; /* The same, or the file being read from a folder. */
    bool as_json, is_one_of_many;
    const sm_format *format;
    sm_schema schema;
    uint64_t rows, files; /* The second stays 0 unless `path` is a folder. */
    sm_extent extent;
    bool is_scanned;
    char *recorded;
    sm_buffer own_facts; /* The format's. */
} sm_description;

void sm_description_put_json(const sm_description *info, sm_buffer *into); /* Members, with no braces. */
void sm_description_put_text(const sm_description *info, sm_buffer *into);

/* Appends `before` as it is, and then `text` made safe for a terminal. */
void sm_put_safe(const char *before, const char *text, sm_buffer *into);

#endif
