/* --crs and --default-crs, and the options that make sense only over inputs in one CRS. */
#ifndef SM_RUN_INPUTS_CRS_OPTIONS_H
#define SM_RUN_INPUTS_CRS_OPTIONS_H

#include "model/reader.h"

/* The CRSs of the inputs so far. It starts zeroed, but for `budget`. */
typedef struct {
    sm_budget *budget;
    sm_crs crs; /* That of the first input that has one. */
    char *path_with_crs, *path_without;
    bool is_relabelled; /* --crs names another than `crs`. */
    bool has_refused;
} sm_crs_survey;

/* Gives the reader's schema the CRS of --crs or --default-crs, where they apply. Unless `survey` is NULL, it
 * fails if --crs or --bbox cannot be meant for both this input and those before it. */
sm_status sm_apply_crs_options(sm_reader *reader, sm_crs_survey *survey, sm_error *error);

/* Whether the options can be refused in that way. */
static inline bool sm_needs_crs_survey(const sm_options *options)
{
    return options->crs || (options->bbox && !options->bbox_crs);
}

void sm_crs_survey_free(sm_crs_survey *survey);

#endif
