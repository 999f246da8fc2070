/* Finding out about one table: what its files declare, and a scan for whatever they do not. */
#ifndef SM_RUN_LOOK_INQUIRY_H
#define SM_RUN_LOOK_INQUIRY_H

#include "run/look/advice.h"
#include "run/look/picture.h"

typedef struct {
    sm_description info;
    sm_advice advice;
    sm_picture *picture;  /* NULL unless one is wanted. */
    char difference[256]; /* How the schemas of two of its files differ; or empty. */

    sm_picture own_picture;
    sm_widenings widenings;
    uint64_t file_rows;
    sm_extent file_extent;
} sm_inquiry;

/* It must not move afterwards. */
void sm_inquiry_begin(sm_inquiry *ask, sm_job *job, const char *path, bool as_json);

/* Adds the description's `input` to the table. */
sm_status sm_inquiry_add_input(sm_inquiry *ask, sm_error *error);

void sm_inquiry_free(sm_inquiry *ask);

#endif
