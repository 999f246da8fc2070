/* Hive's NAME=VALUE folders, which hold the columns that a dataset's files leave out. */
#ifndef SM_MODEL_HIVE_H
#define SM_MODEL_HIVE_H

#include "base/buffer.h"

/* Appends "NAME=VALUE/", percent-encoded. `value` is NULL for a null. */
void sm_hive_append_level(const char *name, const sm_span *value, sm_buffer *path);

/* Appends the unbroken run of such folders that ends at the file, decoded, as a map: see model/nested.h. */
void sm_hive_read_levels(const char *path, sm_buffer *map);

/* The same, without the folders that `output`, which may be NULL, is in as well. */
void sm_hive_read_new_levels(const char *path, const char *output, sm_buffer *map);

#endif
