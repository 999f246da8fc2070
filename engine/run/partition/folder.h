/* A dataset on disk: its names, and removing its files and no others. */
#ifndef SM_RUN_PARTITION_FOLDER_H
#define SM_RUN_PARTITION_FOLDER_H

#include "model/batch.h"

/* What the manifest and the newest file are called until they are complete. */
#define SM_OPEN_MANIFEST_NAME "_shapemill_manifest.partial"
#define SM_OPEN_FILE_NAME "_shapemill_file.partial"

#define SM_PARTITION_FILE_PREFIX "part-"
#define SM_MAX_PARTITION_FILES 1000000

/* Appends "NAME=VALUE/" for the value in `row`. */
sm_status sm_dataset_append_level(const sm_batch *batch, size_t field, size_t row, sm_buffer *path,
                                  sm_error *error);

/* Removes our files under `folder`, but for the first `keep` files, and the folders that this empties. */
sm_status sm_dataset_sweep(sm_budget *budget, const char *folder, uint64_t keep, sm_error *error);

/* Makes the names under `folder` last. Once at the end costs far less than once for each file. */
sm_status sm_dataset_sync_folders(sm_budget *budget, const char *folder, sm_error *error);

#endif
