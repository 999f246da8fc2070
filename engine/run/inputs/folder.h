/* The files under a folder that may be datasets, in the order of their names. */
#ifndef SM_RUN_INPUTS_FOLDER_H
#define SM_RUN_INPUTS_FOLDER_H

#include "run/inputs/archive.h"

typedef struct {
    sm_job *job;
    const char *folder;
    const sm_format *from; /* The only format to take, or NULL. Archives may hold any. */

    /* Optional: it is left out, and if it is the folder itself, so are the files of this format. */
    const char *output;
    const sm_format *output_format;

    /* The folder is an output to verify: only files that we may have written are taken, and the rest is of no
     * concern. An archive then goes by its name, as any other file does. */
    bool holds_outputs;

    sm_status (*visit)(void *context, const char *path, sm_error *error);
    sm_unreadable_visitor *pass_over;
    void *context;
} sm_folder_walk;

sm_status sm_folder_visit_files(const sm_folder_walk *walk, sm_error *error);

#endif
