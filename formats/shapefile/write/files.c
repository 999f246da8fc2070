#include "shapefile/write/files.h"

#include "io/path.h"
#include "io/zip_writer.h"
#include "shapefile/shapefile.h"

static const char *const extensions[SM_NEW_FILES] = { ".shp", ".shx", ".dbf", ".prj", ".cpg" };

/* What other programs derive from a set, and would go on believing. A .shp.xml is someone's own writing. */
#define STALE ".shp," SM_SHP_SIDECARS ",.qix,.sbn,.sbx,.fbn,.fbx,.ain,.aih,.ixs,.mxs,.idm,.ind,.qpj"

sm_status sm_new_set_open(sm_new_set *set, sm_writer *writer, sm_error *error)
{
    const char *to = writer->job->options.to;
    sm_span name = sm_span_of(writer->request.final_path);
    bool is_a_part = writer->job->options.partition_by || writer->job->options.partition_size;
    set->writer = writer;
    if (sm_name_ends_in(name, ".dbf") || (to && sm_span_is(sm_span_of(to), "dbf")))
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "a .dbf is not written alone; name the .shp, and it gets one");
    if (sm_name_ends_in(name, ".zip,.shz") || (to && sm_name_ends_in(sm_span_of(to), "zip,shz")))
        return sm_output_create(&writer->job->budget, writer->request.path, &set->archive, error);
    if (!is_a_part && !sm_name_ends_in(name, ".shp"))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "a shapefile's name must end in .shp, .shp.zip or .shz");
    return sm_path_remove_sidecars(&writer->job->budget, writer->request.path, SM_SHP_SIDECARS, error);
}

static sm_status make_file(sm_new_set *set, size_t role, sm_error *error)
{
    sm_job *job = set->writer->job;
    if (set->archive)
        return sm_output_create_temporary(&job->budget, job->temp_dir, &set->files[role], error);
    char *path = sm_path_format(&job->budget, "%s%s", set->writer->request.path,
                                role == SM_NEW_SHP ? "" : extensions[role]);
    sm_status status =
        path ? sm_output_create(&job->budget, path, &set->files[role], error) : sm_fail_memory(error);
    sm_free(&job->budget, path);
    return status;
}

sm_status sm_new_set_append(sm_new_set *set, size_t role, sm_span bytes, sm_error *error)
{
    if (!set->files[role])
        SM_TRY(make_file(set, role, error));
    return sm_output_write(set->files[role], bytes, error);
}

static sm_status report_packing(void *context, double fraction, sm_error *error)
{
    return sm_job_progress(context, "packing", 0, fraction, error);
}

static sm_status pack(sm_new_set *set, sm_error *error)
{
    sm_job *job = set->writer->job;
    const char *name = sm_path_name(set->writer->request.final_path);
    sm_zip_source sources[SM_NEW_FILES] = { 0 };
    size_t count = 0,
           stem_size = strlen(name) - sm_name_ends_in(sm_span_of(name), ".shp.zip,.shp," SM_ZIP_EXTENSIONS);
    sm_status status = SM_OK;
    for (size_t role = 0; role < SM_NEW_FILES && status == SM_OK; role++) {
        if (!set->files[role])
            continue;
        sources[count] =
            (sm_zip_source){ sm_path_format(&job->budget, "%.*s%s", (int)stem_size, name, extensions[role]),
                             sm_output_file(set->files[role]), sm_output_position(set->files[role]) };
        status = sources[count++].name ? sm_output_flush(set->files[role], error) : sm_fail_memory(error);
    }
    sm_zip_target target = { .archive = set->archive,
                             .workers = job->workers,
                             .threads = job->plan.threads,
                             .progress = report_packing,
                             .context = job };
    if (status == SM_OK)
        status = sm_zip_write(&target, sources, count, error);
    while (count--)
        sm_free(&job->budget, (char *)sources[count].name);
    set->writer->bytes_out = sm_output_position(set->archive);
    return status == SM_OK ? sm_output_finish(set->archive, error) : status;
}

sm_status sm_new_set_finish(sm_new_set *set, sm_error *error)
{
    set->writer->files_out = 1;
    if (set->archive)
        return pack(set, error);
    for (size_t role = 0; role < SM_NEW_FILES; role++) {
        if (!set->files[role])
            continue;
        SM_TRY(sm_output_finish(set->files[role], error));
        set->writer->bytes_out += sm_output_position(set->files[role]);
    }
    return SM_OK;
}

void sm_new_set_close(sm_new_set *set)
{
    for (size_t role = 0; role < SM_NEW_FILES; role++)
        sm_output_close(set->files[role]);
    sm_output_close(set->archive);
}

/* Leaves in `path` the name of `to` with another extension. */
static const char *respell(const char *to, sm_span extension, bool is_upper, sm_buffer *path)
{
    path->size = 0;
    sm_buffer_append(path, to, strlen(to) - strlen(".shp"));
    for (size_t i = 0; i < extension.size; i++)
        sm_buffer_byte(path, is_upper && i ? extension.data[i] ^ 0x20 : extension.data[i]);
    sm_buffer_byte(path, 0);
    return path->failed ? NULL : (const char *)path->data;
}

sm_status sm_new_set_list_files(sm_budget *budget, const char *to, sm_file_visitor *visit, void *context,
                                sm_error *error)
{
    const char *stale = sm_name_ends_in(sm_span_of(to), ".shp") ? STALE : NULL;
    sm_buffer path = sm_buffer_on(budget);
    sm_status status = SM_OK;
    for (sm_span extension; status == SM_OK && sm_list_next(&stale, &extension);)
        for (int is_upper = 0; status == SM_OK && is_upper <= 1; is_upper++) {
            const char *other = respell(to, extension, is_upper, &path);
            if (!other)
                status = sm_fail_memory(error);
            else if (strcmp(other, to) != 0 && sm_path_inspect(other, NULL) != SM_PATH_MISSING)
                status = visit(context, other, SM_FILE_SIDECAR, error);
        }
    sm_buffer_free(&path);
    return status;
}

static sm_status remove_file(void *context, const char *path, sm_file_role role, sm_error *error)
{
    (void)context, (void)role;
    return sm_path_remove(path) ? SM_OK : sm_fail_errno(error, path, "remove");
}

/* The old .shp goes first and the new one comes last, so that no reader meets a mix of the two sets. */
static sm_status publish(const char *from, const char *to, sm_buffer *old, sm_buffer *path, sm_error *error)
{
    SM_TRY(remove_file(NULL, to, SM_FILE_OF_ROWS, error));
    SM_TRY(sm_new_set_list_files(path->budget, to, remove_file, NULL, error));
    for (size_t role = SM_NEW_SHX; role < SM_NEW_FILES; role++) {
        old->size = 0;
        sm_buffer_format(old, "%s%s", from, extensions[role]);
        if (!respell(to, sm_span_of(extensions[role]), to[strlen(to) - 1] == 'P', path) || old->failed)
            return sm_fail_memory(error);
        if (sm_path_inspect((const char *)old->data, NULL) != SM_PATH_MISSING)
            SM_TRY(sm_path_rename((const char *)old->data, (const char *)path->data, error));
    }
    return SM_OK;
}

sm_status sm_new_set_publish(sm_budget *budget, const char *from, const char *to, sm_error *error)
{
    sm_buffer old = sm_buffer_on(budget), path = old;
    sm_status status =
        sm_name_ends_in(sm_span_of(to), ".shp") ? publish(from, to, &old, &path, error) : SM_OK;
    sm_buffer_free(&old);
    sm_buffer_free(&path);
    return status;
}
