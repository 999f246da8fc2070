#include "run/look/remedy.h"

#include "base/number.h"
#include "io/path.h"
#include "io/remote/url.h"

void sm_remedy_put_word(const char *word, sm_buffer *into)
{
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./";
    size_t size = strlen(word), room = 4 * size + 8;
    if (size && !word[strspn(word, harmless)]) {
        sm_buffer_format(into, " %s", word);
        return;
    }
    char *scratch = (char *)sm_buffer_reserve(into, room);
    bool is_printable = scratch && strcmp(sm_printable(sm_span_of(word), scratch, room), word) == 0;
    sm_buffer_text(into, is_printable ? " '" : " $'");
    for (const uint8_t *at = (const uint8_t *)word; *at; at++) {
        if (!is_printable && !strchr(harmless, *at))
            sm_buffer_format(into, "\\x%02X", *at);
        else if (*at == '\'')
            sm_buffer_text(into, "'\\''");
        else
            sm_buffer_byte(into, *at);
    }
    sm_buffer_byte(into, '\'');
}

static char *name_output(const sm_description *info, const char *input, bool is_per_input)
{
    sm_budget *budget = &info->job->budget;
    if (sm_path_is_pipe(input) || sm_is_url(input))
        return sm_path_format(budget, is_per_input ? "fixed/" : "fixed.parquet");
    const char *layer = info->is_one_of_many ? info->input.layer : NULL;
    const char *label = layer ? (const char *)sm_name_basename(sm_span_of(layer)).data : "";
    size_t stem;
    sm_format_of(input, &stem);
    while (stem > 1 && input[stem - 1] == '/')
        stem--;
    char *resolved = NULL;
    if (info->files && stem && input[stem - 1] == '.') { /* "." and ".." have no name to add to. */
        input = resolved = sm_path_resolve(budget, input);
        stem = resolved ? strlen(resolved) : 0;
    }
    const char *ending = ".parquet";
    if (is_per_input)
        ending = "/";
    else if (info->files)
        ending = "";
    char *output =
        input ? sm_path_format(budget, "%.*s%s%s-fixed%s", (int)stem, input, layer ? "-" : "", label, ending)
              : NULL;
    sm_free(budget, resolved);
    return output;
}

static void put_value(const sm_option_row *row, const sm_options *options, sm_buffer *into)
{
    if (sm_option_is_text(row)) {
        sm_remedy_put_word(sm_option_text(row, options), into);
    } else if (row->kind == SM_OPTION_DISTANCE) {
        sm_buffer_byte(into, ' ');
        sm_buffer_double(into, sm_option_distance(row, options));
    } else if (row->about.value) {
        assert(row->kind == SM_OPTION_FLAG || row->kind == SM_OPTION_CHOICE); /* `info` takes no other. */
        sm_span word =
            sm_option_choice(row, row->kind == SM_OPTION_FLAG ? 1 : sm_option_number(row, options));
        sm_buffer_format(into, " %.*s", (int)word.size, (const char *)word.data);
    }
}

/* The conversion has to read the file as `info` was told to. */
static void put_given_options(const sm_description *info, sm_buffer *into)
{
    const sm_options *options = &info->job->options;
    for (const sm_option_row *row = sm_option_table; row->about.name; row++) {
        bool is_layer = row->offset == offsetof(sm_options, layer);
        if (!(row->about.commands & SM_INFO) || row->spares_resume || !sm_option_is_set(row, options) ||
            (is_layer && info->input.layer))
            continue;
        sm_buffer_format(into, " --%s", row->about.name);
        put_value(row, options, into);
    }
}

void sm_remedy_put_command(const sm_description *info, bool is_per_input, sm_buffer *into)
{
    sm_budget *budget = &info->job->budget;
    const char *lead = *info->path == '-' && !sm_path_is_pipe(info->path) ? "./" : "";
    char *input = sm_path_format(budget, "%s%s", lead, info->path);
    char *output = input ? name_output(info, input, is_per_input) : NULL;
    into->failed |= !output;
    sm_buffer_text(into, "shapemill convert");
    sm_remedy_put_word(input ? input : "", into);
    sm_remedy_put_word(output ? output : "", into);
    if (!info->files && info->input.layer && (info->is_one_of_many || info->job->options.layer)) {
        sm_buffer_text(into, " --layer");
        sm_remedy_put_word(info->input.layer, into);
    }
    put_given_options(info, into);
    sm_free(budget, input);
    sm_free(budget, output);
}
