/* The command that `info` advises, written for a shell. */
#ifndef SM_RUN_LOOK_REMEDY_H
#define SM_RUN_LOOK_REMEDY_H

#include "run/look/description.h"

/* Appends a blank and one word, in which nothing can act on the shell or on the terminal. */
void sm_remedy_put_word(const char *word, sm_buffer *into);

/* `shapemill convert`, from the table as `info` read it to a new name beside it. A batch keeps a folder's
 * partitions. */
void sm_remedy_put_command(const sm_description *info, bool is_per_input, sm_buffer *into);

#endif
