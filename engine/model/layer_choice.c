#include "model/layer_choice.h"

#include "io/path.h"

#define MAX_LISTED 240 /* Bytes of layer names that an error has room for. */
#define MAX_SHOWN_NAME 400

static bool is_spelled(sm_span name, sm_span typed)
{
    /* A zip from Windows has names in a code page, which can only be typed as messages show them. */
    char shown[MAX_SHOWN_NAME];
    return sm_span_equal_any_case(name, typed) ||
           sm_span_equal(sm_span_of(sm_printable(name, shown, sizeof shown)), typed);
}

bool sm_layer_is_called(sm_span name, sm_span typed)
{
    return is_spelled(name, typed) || is_spelled(sm_name_basename(name), typed);
}

void sm_layer_list_name(sm_buffer *listed, sm_span name)
{
    char shown[MAX_SHOWN_NAME];
    if (listed->size > MAX_LISTED)
        return;
    sm_buffer_format(listed, "%s%s", listed->size ? ", " : "", sm_printable(name, shown, sizeof shown));
    if (listed->size > MAX_LISTED)
        sm_buffer_format(listed, " ... (shapemill info lists them all)");
}

typedef enum { NO_MATCH, BY_FILE, BY_NAME, EXACT } closeness;

static closeness match(sm_span layer, sm_span file, sm_span typed)
{
    if (sm_span_equal(layer, typed) || sm_span_equal(file, typed))
        return EXACT;
    if (sm_layer_is_called(layer, typed))
        return BY_NAME;
    sm_span last = sm_name_basename(file), stem = file;
    while (last.size && last.data[last.size - 1] != '.')
        last.size--;
    stem.size = last.size ? (size_t)(last.data - file.data) + last.size - 1 : file.size;
    return sm_layer_is_called(file, typed) || sm_layer_is_called(stem, typed) ? BY_FILE : NO_MATCH;
}

bool sm_layer_choice_offer(sm_layer_choice *choice, sm_span layer, sm_span file, sm_rank rank)
{
    choice->layers++;
    sm_layer_list_name(&choice->listed, layer);
    closeness how = choice->wanted ? match(layer, file, sm_span_of(choice->wanted)) : EXACT;
    unsigned score = how * (SM_RANK_DOUBTFUL + 1u) + (SM_RANK_DOUBTFUL - rank);
    if (how == NO_MATCH || score < choice->best_score)
        return false;
    choice->matches = score == choice->best_score ? choice->matches + 1 : 1;
    choice->best_score = score;
    return true;
}

static sm_status judge(const sm_layer_choice *choice, const char *path, sm_error *error)
{
    SM_TRY(sm_buffer_status(&choice->listed, error));
    const char *listed = choice->listed.size ? (const char *)choice->listed.data : "";
    if (choice->matches == 1)
        return SM_OK;
    if (!choice->layers)
        return sm_fail(error, SM_ERROR_DATA, path, "it holds no layer that can be read");
    if (!choice->matches)
        return sm_fail(error, SM_ERROR_DATA, path, "it has no layer called %s; give --layer one of: %s",
                       SM_EXCERPT(sm_span_of(choice->wanted)), listed);
    return sm_fail(error, SM_ERROR_DATA, path,
                   "it holds %zu layers; pass --all-layers, or give --layer one of: %s", choice->layers,
                   listed);
}

sm_status sm_layer_choice_end(sm_layer_choice *choice, const char *path, sm_status status, sm_error *error)
{
    status = status == SM_OK ? judge(choice, path, error) : status;
    sm_buffer_free(&choice->listed);
    return status;
}
