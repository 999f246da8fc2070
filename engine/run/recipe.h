/* The options that shaped an output's rows, as JSON that is stored in it and replayed by verify. */
#ifndef SM_RUN_RECIPE_H
#define SM_RUN_RECIPE_H

#include "model/batch.h"

/* Appends the recipe, and leaves a NUL after it. It holds no path, thread count or memory figure, so it is
 * the same wherever the job runs. */
void sm_recipe_write(const sm_options *options, const sm_widenings *widenings, sm_buffer *json);

/* A recipe that has been read. Its `options` have only the recorded members, and borrow from it. */
typedef struct {
    sm_options options;
    double bbox[4];
    bool crs_from_file; /* --crs named a file, which is not recorded. */
    sm_buffer strings;
} sm_recipe;

/* Fills a zeroed recipe, to be freed whatever the result, and widens `widenings`. `path` is for messages. */
sm_status sm_recipe_read(sm_budget *budget, const char *json, const char *path, sm_recipe *recipe,
                         sm_widenings *widenings, sm_error *error);
void sm_recipe_free(sm_recipe *recipe);

/* Gives each recorded option to `options`, unless that is set already. */
void sm_recipe_replay(const sm_recipe *recipe, sm_options *options);

/* Unsets every option that a recipe records. */
void sm_recipe_unset(sm_options *options);

#endif
