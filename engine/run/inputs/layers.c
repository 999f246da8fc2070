#include "run/inputs/layers.h"

#include "io/path.h"
#include "run/inputs/archive.h"

#define MAX_LISTED 300 /* Bytes of layer names that an error has room for. */

static bool next_name(const char **names, sm_span *name)
{
    if (!*names)
        return false;
    *name = (sm_span){ (const uint8_t *)*names, strcspn(*names, "\n") };
    *names = (*names)[name->size] ? *names + name->size + 1 : NULL;
    return true;
}

sm_layer_picker sm_layer_picker_for(sm_input_list *list)
{
    sm_job *job = list->job;
    sm_layer_picker picker = { list, sm_buffer_on(&job->budget), sm_buffer_on(&job->budget), { 0 }, 0 };
    const char *names = job->options.layer;
    for (sm_span name; next_name(&names, &name);)
        sm_buffer_byte(&picker.met, false);
    list->has_layers = picker.met.size > 1 || sm_job_has(job, SM_ALL_LAYERS);
    return picker;
}

static bool is_selected(sm_layer_picker *picker, sm_span layer)
{
    const char *names = picker->list->job->options.layer;
    bool is_named = !names;
    size_t index = 0;
    for (sm_span name; next_name(&names, &name); index++)
        if (sm_layer_is_called(layer, name)) {
            is_named = true;
            picker->met.data[index] = 1;
        }
    if (!is_named && picker->others.size < MAX_LISTED)
        sm_buffer_format(&picker->others, "%s%s", picker->others.size ? ", " : "", SM_EXCERPT(layer));
    return is_named;
}

static sm_status add_layer(void *context, sm_span name, sm_error *error)
{
    sm_layer_picker *picker = context;
    sm_budget *budget = &picker->list->job->budget;
    picker->layers++;
    if (!is_selected(picker, name))
        return SM_OK;
    char *layer = sm_copy_text(budget, name);
    picker->file.layer = layer;
    sm_status status = layer ? sm_input_list_add(picker->list, &picker->file, error) : sm_fail_memory(error);
    sm_free(budget, layer);
    return status;
}

static sm_status add_archive(sm_layer_picker *picker, const sm_format *from, sm_error *error)
{
    sm_archive archive;
    sm_job *job = picker->list->job;
    bool is_brief = job->lists_first_rank;
    sm_status status = sm_archive_open(&archive, job, picker->file.path, from, true, error);
    if (status == SM_OK)
        status = sm_archive_list_layers(&archive,
                                        is_brief             ? SM_RANK_SHAPES
                                        : job->options.layer ? SM_RANK_ANY
                                                             : SM_RANK_CSV,
                                        add_layer, picker, error);
    sm_archive_close(&archive);
    return status;
}

sm_status sm_layer_picker_add(sm_layer_picker *picker, sm_input file, bool is_from_folder, sm_error *error)
{
    sm_input_list *list = picker->list;
    sm_job *job = list->job;
    const sm_format *format;
    SM_TRY(sm_buffer_status(&picker->met, error));
    if (!list->has_layers && !job->options.layer)
        return sm_input_list_add(list, &file, error);
    SM_TRY(sm_format_for_input(file.path, job->options.from, &format, error));
    if (!list->has_layers && !is_from_folder) {
        picker->met.data[0] = true; /* Its reader will look for the layer. */
        if (!format->reader->list_layers && strcmp(format->name, "shp") != 0 && !sm_archive_is_at(file.path))
            sm_job_warn(job, "--layer has no effect on %s, which has no layers", sm_input_label(file.path));
        return sm_input_list_add(list, &file, error);
    }
    size_t before = list->count, stem_size;
    picker->file = file;
    picker->layers = 0;
    if (sm_archive_is_at(file.path))
        SM_TRY(add_archive(picker, job->options.from ? format : NULL, error));
    else if (format->reader->list_layers)
        SM_TRY(format->reader->list_layers(job, file.path, add_layer, picker, error));
    if (picker->layers && list->count == before)
        sm_job_warn(job, "%s is passed over, as it has no layer that --layer names", file.path);
    const char *name = sm_path_name(file.path);
    sm_format_of(name, &stem_size);
    if (picker->layers || !is_selected(picker, (sm_span){ (const uint8_t *)name, stem_size }))
        return SM_OK;
    return sm_input_list_add(list, &file, error);
}

sm_status sm_layer_picker_end(sm_layer_picker *picker, sm_status status, sm_error *error)
{
    const char *names = picker->list->job->options.layer;
    size_t index = 0;
    for (sm_span name; status == SM_OK && picker->met.size && next_name(&names, &name); index++)
        if (!picker->met.data[index])
            status =
                sm_fail(error, SM_ERROR_DATA, NULL, "there is no layer called %s; the others are: %s",
                        SM_EXCERPT(name), picker->others.size ? (const char *)picker->others.data : "none");
    sm_buffer_free(&picker->met);
    sm_buffer_free(&picker->others);
    return status;
}
