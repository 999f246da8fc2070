/* The files that the paths on a command line stand for. */
#ifndef SHAPEMILL_INPUTS_H
#define SHAPEMILL_INPUTS_H

#include "text.h"

typedef struct {
    text_list paths;
    text_list subfolders; /* For each path, where it lies below the folder that was named: "" or "a/b/". */
} input_list;

typedef struct {
    const char *from;          /* The only format to take from folders, or NULL. */
    const char *output;        /* Never taken from a folder; NULL if there is none. */
    const char *output_format; /* In the output folder itself, such files are results and not inputs. */
} input_filter;

bool is_folder(const char *path);

/* The format that --from or --to means by `name`, which may be any of its extensions; or NULL. */
const char *format_called(const char *name);

/* Keeps files in the order given, and replaces each folder by the readable files under it, by name.
 * Leaves out the sidecars of listed shapefiles. Quits if a folder cannot be read or holds no input. */
input_list find_inputs(char *const *paths, size_t count, input_filter filter);
void free_inputs(input_list *inputs);

#endif
