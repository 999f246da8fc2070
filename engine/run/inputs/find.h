/* From the paths that a command was given to its list of inputs. Every command finds its layers here. */
#ifndef SM_RUN_INPUTS_FIND_H
#define SM_RUN_INPUTS_FIND_H

#include "run/inputs/archive.h"
#include "run/inputs/list.h"

typedef struct {
    const char *const *paths;
    size_t count;
    const char *from, *layer; /* As the options. */
    bool all_layers;

    /* Optional: it is never taken from a folder, and nor are the files of this format under it. */
    const char *output;
    const sm_format *output_format;

    /* Optional: gets what cannot be read. Otherwise a foreign format gets a warning, and a damaged file
     * becomes an input with a `failure`. */
    sm_unreadable_visitor *visit_unreadable;
    void *context;
} sm_input_query;

/* What the job's options ask for. */
sm_input_query sm_input_query_of(const sm_job *job, const char *const *paths, size_t count);

/* Keeps files in the order given, and replaces each folder by the datasets under it, by name. Gives the
 * layers that the query selects, or else one for each file. Leaves out the sidecars of files that were given.
 */
sm_status sm_input_list_find(sm_input_list *list, sm_job *job, const sm_input_query *query, sm_error *error);

/* Lists the files of a folder that we may have written as one table, or as an output for each input. They are
 * those in the format called `name`. If that is NULL, the default format goes before any other. */
sm_status sm_input_list_find_outputs(sm_input_list *list, sm_job *job, const char *folder, const char *name,
                                     const sm_format **format, sm_error *error);

#endif
