/* The datasets in a zip archive. */
#ifndef SM_RUN_INPUTS_ARCHIVE_H
#define SM_RUN_INPUTS_ARCHIVE_H

#include "model/format.h"

/* What is read if no layer is named: a dataset of the first rank that the archive has. The later ranks are
 * as likely to describe the data as to be it. */
typedef enum { SM_RANK_SHAPES, SM_RANK_DBF, SM_RANK_SPATIAL, SM_RANK_CSV, SM_RANK_JSON, SM_RANK_ANY } sm_rank;

typedef struct {
    size_t name_at, stem_size;
    sm_zip_entry entry;
    const sm_format *format;
    sm_rank rank;
} sm_member;

/* A zeroed one is closed. */
typedef struct {
    sm_job *job;
    sm_file file;
    const sm_format *from;    /* Or NULL. */
    sm_buffer members, names; /* Each name has a NUL. */
    sm_rank first_rank;
    bool is_quiet;
} sm_archive;

bool sm_archive_is_at(const char *path);

/* Lists the datasets, which are those of `from` if that is set. Close it whatever the result. */
sm_status sm_archive_open(sm_archive *archive, sm_job *job, const char *path, const sm_format *from,
                          bool is_quiet, sm_error *error);
void sm_archive_close(sm_archive *archive);

static inline const char *sm_member_name(const sm_archive *archive, const sm_member *member)
{
    return (const char *)archive->names.data + member->name_at;
}

/* Finds the member that holds `layer`, which may be NULL, and says what to ask its reader for. `chosen` is
 * left NULL where the choice is the shapefile reader's. */
sm_status sm_archive_choose(sm_archive *archive, const char **layer, const sm_member **chosen,
                            sm_error *error);

/* Unpacks a member to a new file, for a reader that has to seek. The caller removes it, whatever the result.
 */
sm_status sm_archive_unpack(sm_archive *archive, const sm_member *member, sm_file *copy, sm_error *error);

/* Visits the name of each layer, as --layer takes it. */
sm_status sm_archive_list_layers(sm_archive *archive, sm_rank last_rank, sm_layer_visitor *visit,
                                 void *context, sm_error *error);

#endif
