#include "shapefile/locate.h"

#include "model/layer_choice.h"
#include "shapefile/set.h"

typedef struct {
    sm_job *job;
    sm_shp_location *location;
    size_t below; /* Where a member's name starts, after its folder's. */
    sm_layer_choice choice;
} search;

static sm_status offer(search *s, const char *member, sm_error *error)
{
    sm_identity identity = { 0 };
    sm_span file = sm_span_of(member + s->below), layer = { file.data, file.size - strlen(".shp") };
    SM_TRY(sm_shp_identify(s->job, s->location->dataset.container, member, &identity, error));
    if (identity.is_sidecar || !sm_layer_choice_offer(&s->choice, layer, file, identity.rank))
        return SM_OK;
    s->location->member.size = 0;
    sm_buffer_format(&s->location->member, "%s", member);
    return sm_buffer_status(&s->location->member, error);
}

static sm_status visit_entry(void *context, sm_container_entry *entry, sm_error *error)
{
    sm_shp_role role = sm_shp_role_of(sm_span_of(entry->name));
    entry->is_skipped = true;
    if (entry->kind != SM_LISTED_FILE || *sm_path_name(entry->name) == '.' ||
        (role != SM_SHP && role != SM_DBF))
        return SM_OK;
    return offer(context, entry->name, error);
}

static sm_status choose(search *s, const char *folder, sm_error *error)
{
    sm_dataset *dataset = &s->location->dataset;
    s->below = *folder ? strlen(folder) + !sm_name_ends_in(sm_span_of(folder), "/") : 0;
    sm_status status =
        dataset->container->ops->list(dataset->container, &s->job->budget, folder, visit_entry, s, error);
    SM_TRY(sm_layer_choice_end(&s->choice, dataset->path, status, error));
    dataset->member = (const char *)s->location->member.data;
    return SM_OK;
}

sm_status sm_shp_locate(sm_shp_location *location, sm_job *job, const char *path, const char *layer,
                        sm_error *error)
{
    *location = (sm_shp_location){ .dataset = { .container = &sm_file_system, .member = path, .path = path },
                                   .member = sm_buffer_on(&job->budget) };
    search s = { .job = job,
                 .location = location,
                 .choice = { .wanted = layer, .listed = location->member } };
    sm_span name = sm_span_of(path);
    bool is_zip;
    sm_path_kind kind = sm_path_inspect(path, NULL);
    if (kind == SM_PATH_FOLDER)
        return choose(&s, path, error);
    SM_TRY(sm_file_is_zip(&sm_file_system, path, sm_job_workspace(job), &is_zip, error));
    if (is_zip || sm_name_ends_in(name, SM_ZIP_EXTENSIONS)) {
        SM_TRY(
            sm_zip_container_open(&sm_file_system, path, sm_job_workspace(job), &location->archive, error));
        location->dataset.container = location->archive;
        return choose(&s, "", error);
    }
    if (kind == SM_PATH_MISSING && sm_shp_role_of(name) == SM_SHP_ROLES) /* shapelib takes a bare stem. */
        return sm_fail(error, SM_ERROR_IO, path,
                       "there is no such file; name a local .shp, with its extension");
    sm_span stem = { name.data, name.size - (sm_shp_role_of(name) < SM_SHP_ROLES ? strlen(".shp") : 0) };
    if (layer && !sm_layer_is_called(stem, sm_span_of(layer)) && !sm_layer_is_called(name, sm_span_of(layer)))
        return sm_fail(error, SM_ERROR_DATA, path, "it has no layer called %s; leave out --layer",
                       SM_EXCERPT(sm_span_of(layer)));
    return SM_OK;
}

void sm_shp_location_close(sm_shp_location *location)
{
    sm_container_close(location->archive);
    sm_buffer_free(&location->member);
    *location = (sm_shp_location){ 0 };
}
