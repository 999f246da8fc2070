/* Writes a dataset: a folder of files, cut by --partition-by and --partition-size. The rows arrive sorted
 * by partition, so one file is open at a time. */
#ifndef SM_RUN_PARTITION_PARTITION_H
#define SM_RUN_PARTITION_PARTITION_H

#include "model/format.h"

bool sm_partition_wanted(const sm_options *options);

/* The files' format: that of --to, else of the folder's extension, else Parquet. */
sm_status sm_partition_format(const sm_options *options, const char *output, const sm_format **format,
                              sm_error *error);

/* Its request's `path` is a folder, which it makes. */
extern const sm_writer_ops sm_partition_writer;

/* Fails with SM_ERROR_EXISTS if `final_path` holds anything but a dataset's own files. */
sm_status sm_partition_check_replaceable(sm_job *job, const char *final_path, sm_error *error);

sm_status sm_partition_publish(sm_job *job, const char *partial, const char *final_path, bool replace,
                               sm_error *error);

/* Removes a partial dataset, if there is one. */
void sm_partition_discard(sm_job *job, const char *partial);

#endif
