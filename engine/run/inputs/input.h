/* One layer of one dataset, and the opening of that dataset. */
#ifndef SM_RUN_INPUTS_INPUT_H
#define SM_RUN_INPUTS_INPUT_H

#include "model/format.h"

#define SM_MAX_NESTED_ARCHIVES 4

/* Keeps the last dataset open, and the archives around it, as the next input often lies there too. So an
 * archive's directory is read once, however many layers it has. Start with `budget` set. */
typedef struct {
    sm_budget *budget;
    const sm_container *root; /* What holds the outermost archive, or else the dataset. */
    sm_container *archives[SM_MAX_NESTED_ARCHIVES]; /* The outermost first. */
    size_t depth;
    sm_dataset dataset;
    const sm_format *format; /* NULL while no dataset is open. */
} sm_opener;

typedef struct {
    const char *path;   /* As it was given, or found in a folder. */
    const char *member; /* In the archive at `path`, through any archives inside that; or NULL. */
    const char *table;  /* In a dataset that holds several; or NULL. */
    const char *layer;  /* What it is called in the file at `path`. NULL if it stands for that whole file. */
    const char *label;  /* For --source-column. NULL stands for the file's or the layer's own name. */
    size_t below;       /* Where the part of `path` starts that lies below the folder that was named. */

    const sm_format *format;
    const sm_error *failure; /* If set, why it cannot be read. That is reported when its turn comes. */
    uint64_t bytes;
    uint64_t fingerprint; /* Of every file that is read for it. */
    sm_opener *opener;    /* That of its list. NULL if only `path` is known so far. */
} sm_input;

/* Whether a failure to list or read one input says nothing about the others. */
bool sm_is_fault_of_input(sm_status status, const sm_error *error);

/* Opens the archive that is the input's `member`, or else its `path`. It is valid until the opener's next
 * use. */
sm_status sm_input_open_archive(const sm_input *input, sm_job *job, const sm_container **archive,
                                sm_error *error);

/* Likewise, for the input's dataset. */
sm_status sm_input_open_dataset(const sm_input *input, sm_job *job, sm_dataset **dataset, sm_error *error);

/* Sets `bytes` and `fingerprint`. */
sm_status sm_input_inspect(sm_input *input, sm_job *job, sm_error *error);

/* Whether the file at `path` is one of the input's own, or the archive that holds those. */
sm_status sm_input_owns_file(const sm_input *input, sm_job *job, const char *path, bool *owns,
                             sm_error *error);

/* Appends its path through any archives, with a NUL after it. */
void sm_input_put_location(const sm_input *input, sm_buffer *into);

/* Appends the name that tells it from all other layers in its folder, with a NUL after it. */
void sm_input_put_full_name(const sm_input *input, sm_buffer *into);

void sm_opener_close(sm_opener *opener);

#endif
