/* The recorded options: those that shaped an output's rows, as JSON that is stored in it and replayed by
 * verify. The option table says which they are. */
#ifndef SM_RUN_RECORDED_H
#define SM_RUN_RECORDED_H

#include "model/settings.h"
#include "run/inputs/inputs.h"

#define SM_RECORDED_VERSION 3

/* Appends the JSON, and leaves a NUL after it. It holds no path, thread count or memory figure, so it is
 * the same wherever the job runs. */
void sm_recorded_write(const sm_options *options, const sm_source_request *reading, sm_span notes,
                       sm_buffer *json);

typedef struct {
    sm_settings settings;
    bool crs_from_file, default_crs_from_file, bbox_crs_from_file, clip_from_file, intersects_from_file,
        to_crs_from_file; /* The option named a file, which is not recorded. */
    int version;          /* Of the rules that wrote it; 0 if nothing was recorded. */

    /* For one output of several: what it had from the others. Each may be NULL or empty. */
    char *source_layer, *source_name;
    sm_schema model;
} sm_recorded;

/* Fills a zeroed `recorded`, to be freed whatever the result, and adds to `widenings`. `path` is for
 * messages. */
sm_status sm_recorded_read(sm_budget *budget, const char *json, const char *path, sm_recorded *recorded,
                           sm_widenings *widenings, sm_error *error);
void sm_recorded_free(sm_recorded *recorded);

/* Lends each recorded option to `options`, unless that is set already. */
void sm_recorded_replay(const sm_recorded *recorded, sm_options *options);

/* The name of an option whose value was not recorded, lest it hold a secret, and is not given; or NULL. */
const char *sm_recorded_find_withheld(const sm_options *replayed);

/* Unsets every option of the kind that is recorded. */
void sm_recorded_unset(sm_options *options);

#endif
