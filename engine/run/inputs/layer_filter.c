#include "run/inputs/layer_filter.h"

#include "model/layer_choice.h"

static bool next_name(const char **names, sm_span *name)
{
    if (!*names)
        return false;
    *name = (sm_span){ (const uint8_t *)*names, strcspn(*names, "\n") };
    *names = (*names)[name->size] ? *names + name->size + 1 : NULL;
    return true;
}

sm_status sm_layer_filter_begin(sm_layer_filter *filter, sm_budget *budget, const char *names,
                                sm_error *error)
{
    sm_buffer empty = sm_buffer_on(budget);
    *filter = (sm_layer_filter){ .names = names, .met = empty, .others = empty, .full_name = empty };
    for (sm_span name; next_name(&names, &name);)
        sm_buffer_byte(&filter->met, false);
    return sm_buffer_status(&filter->met, error);
}

sm_status sm_layer_filter_test(sm_layer_filter *filter, const sm_input *input, bool *is_selected,
                               sm_error *error)
{
    const char *names = filter->names, *file = input->member ? input->member : input->path + input->below;
    *is_selected = !names;
    if (!names)
        return SM_OK;
    sm_span layer = sm_span_of(input->layer ? input->layer : file);
    if (!input->layer)
        sm_format_of(file, &layer.size);
    filter->full_name.size = 0;
    sm_input_put_full_name(input, &filter->full_name);
    SM_TRY(sm_buffer_status(&filter->full_name, error));
    size_t index = 0;
    for (sm_span name; next_name(&names, &name); index++)
        if (sm_layer_is_called(layer, name) || sm_layer_is_called(sm_span_of(file), name) ||
            sm_layer_is_called(sm_buffer_span(&filter->full_name), name)) {
            *is_selected = true;
            filter->met.data[index] = true;
        }
    if (!*is_selected)
        sm_layer_list_name(&filter->others, layer);
    return SM_OK;
}

void sm_layer_filter_excuse(sm_layer_filter *filter)
{
    if (filter->met.size)
        memset(filter->met.data, true, filter->met.size);
}

sm_status sm_layer_filter_end(sm_layer_filter *filter, sm_status status, sm_error *error)
{
    const char *names = filter->names;
    size_t index = 0;
    for (sm_span name; status == SM_OK && next_name(&names, &name); index++)
        if (!filter->met.data[index])
            status =
                sm_fail(error, SM_ERROR_DATA, NULL, "there is no layer called %s; the others are: %s",
                        SM_EXCERPT(name), filter->others.size ? (const char *)filter->others.data : "none");
    sm_buffer_free(&filter->met);
    sm_buffer_free(&filter->others);
    sm_buffer_free(&filter->full_name);
    return status;
}
