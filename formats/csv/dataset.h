/* Which members of a container make up a CSV dataset. */
#ifndef SM_CSV_DATASET_H
#define SM_CSV_DATASET_H

#include "model/dataset.h"

/* Leaves the name of the member with the dataset's stem and this extension in `found`, or leaves that empty.
 */
sm_status sm_csv_find_sidecar(const sm_dataset *dataset, const char *extension, sm_buffer *found,
                              sm_error *error);

/* As sm_reader_ops has them. */
sm_status sm_csv_identify(sm_job *job, const sm_container *container, const char *member,
                          sm_identity *identity, sm_error *error);
sm_status sm_csv_list_files(sm_job *job, const sm_dataset *dataset, sm_file_visitor *visit, void *context,
                            sm_error *error);

#endif
