/* The files of a new set, and their way to their names or into one archive. */
#ifndef SM_SHAPEFILE_WRITE_FILES_H
#define SM_SHAPEFILE_WRITE_FILES_H

#include "io/output.h"
#include "model/writer.h"

enum { SM_NEW_SHP, SM_NEW_SHX, SM_NEW_DBF, SM_NEW_PRJ, SM_NEW_CPG, SM_NEW_FILES };

/* A zeroed one is closed. */
typedef struct {
    sm_writer *writer;
    sm_output *archive;             /* NULL unless the set is zipped. */
    sm_output *files[SM_NEW_FILES]; /* NULL until it has bytes. */
} sm_new_set;

sm_status sm_new_set_open(sm_new_set *set, sm_writer *writer, sm_error *error);

/* Makes the file if this is its first write. */
sm_status sm_new_set_append(sm_new_set *set, size_t role, sm_span bytes, sm_error *error);

/* Syncs, and sets the writer's figures. */
sm_status sm_new_set_finish(sm_new_set *set, sm_error *error);
void sm_new_set_close(sm_new_set *set);

/* As sm_writer_ops has them. */
sm_status sm_new_set_list_files(sm_budget *budget, const char *to, sm_file_visitor *visit, void *context,
                                sm_error *error);
sm_status sm_new_set_publish(sm_budget *budget, const char *from, const char *to, sm_error *error);

#endif
