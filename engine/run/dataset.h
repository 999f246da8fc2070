/* The files of a folder that is verified or described as one table: a partitioned dataset, or a set of
 * shards. */
#ifndef SM_RUN_DATASET_H
#define SM_RUN_DATASET_H

#include "model/format.h"

typedef struct {
    sm_budget *budget;
    const char *folder;
    const sm_format *format; /* Files of other formats are passed over. NULL takes any that we write. */
    sm_status (*visit)(void *context, const char *path, sm_error *error);
    void *context;
    const bool *stop; /* Optional: ends the walk once it is true. */
} sm_dataset_walk;

/* Whether `path` is a folder of outputs. A format that is only read takes a folder as one input. */
bool sm_dataset_is_at(const char *path, const char *format_name);

/* Visits the files in no particular order. */
sm_status sm_dataset_walk_files(const sm_dataset_walk *walk, sm_error *error);

/* Picks the folder's format, and gives the path of one of its files, to be freed by sm_free. Unless
 * `format_name` is given, Parquet files make the dataset, whatever else lies among them. */
sm_status sm_dataset_find_file(sm_budget *budget, const char *folder, const char *format_name,
                               const sm_format **format, char **path, sm_error *error);

/* Before a folder with a manifest is read as an input: fails if a file that it lists is gone. */
sm_status sm_dataset_check_whole(sm_budget *budget, const char *folder, sm_error *error);

/* If the folder has a manifest: checks that its files are all there, and are the ones that were read. */
sm_status sm_dataset_check_manifest(sm_budget *budget, const char *folder, uint64_t files, uint64_t rows,
                                    sm_error *error);

#endif
