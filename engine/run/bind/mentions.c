/* Reads the options that name columns. */
#include "model/text/given.h"
#include "run/bind/bind.h"

static size_t count_items(const char *list)
{
    size_t count = 0;
    for (sm_span item; sm_list_next(&list, &item);)
        count++;
    return count;
}

static sm_mention *add(sm_mentions *all, sm_named_by option, sm_span name)
{
    all->names[all->count] = name;
    all->mentions[all->count].option = option;
    return &all->mentions[all->count++];
}

/* Splits at the last "=". */
static bool split_pair(sm_span item, sm_span *left, sm_span *right)
{
    size_t split = item.size;
    while (split && item.data[split - 1] != '=')
        split--;
    *left = (sm_span){ item.data, split ? split - 1 : 0 };
    *right = sm_span_trim((sm_span){ item.data + split, item.size - split });
    return split && right->size;
}

static sm_status add_types(sm_mentions *all, const char *list, sm_error *error)
{
    for (sm_span item, name, spelling; sm_list_next(&list, &item);) {
        sm_field type = { 0 };
        bool is_pair = split_pair(item, &name, &spelling);
        if (is_pair && sm_span_is(spelling, "fraction"))
            type = (sm_field){ .type = SM_TYPE_DOUBLE, .shown = SM_SHOWS_FRACTIONS };
        else if (!is_pair || !sm_field_parse_type(spelling, &type) || type.type > SM_TYPE_TEXT)
            return sm_fail(error, SM_ERROR_USAGE, NULL,
                           "--column-type takes NAME=TYPE, with text, int32, int64, double, fraction, date, "
                           "timestamp or boolean, not \"%s\"",
                           SM_EXCERPT(item));
        type.type = type.type == SM_TYPE_FLOAT ? SM_TYPE_DOUBLE : type.type; /* As SQL and Python mean it. */
        add(all, SM_NAMED_BY_TYPE, name)->type = type;
    }
    return SM_OK;
}

static sm_status add_renames(sm_mentions *all, const char *list, sm_error *error)
{
    for (sm_span item, old_name, new_name; sm_list_next(&list, &item);) {
        if (!split_pair(item, &old_name, &new_name) || !sm_span_trim(old_name).size)
            return sm_fail(error, SM_ERROR_USAGE, NULL, "--rename takes OLD=NEW, not \"%s\"",
                           SM_EXCERPT(item));
        add(all, SM_NAMED_BY_RENAME, old_name)->new_name = new_name;
    }
    return SM_OK;
}

static void add_list(sm_mentions *all, sm_named_by option, const char *list)
{
    if (list && !*list)
        return;
    for (sm_span name; sm_list_next(&list, &name);)
        if (option != SM_NAMED_BY_ORDER || !sm_span_is(sm_span_trim(name), "hilbert"))
            add(all, option, name);
}

sm_status sm_mentions_parse(sm_mentions *all, sm_job *job, sm_error *error)
{
    const sm_options *options = &job->options;
    if (options->where)
        SM_TRY(sm_condition_parse(&job->budget, options->where, &all->condition, error));
    size_t tested = sm_condition_column_count(all->condition), most = tested;
    const char *lists[] = { options->column_types, options->rename, options->columns,
                            options->exclude,      options->sort,   options->partition_by };
    for (size_t i = 0; i < SM_COUNT(lists); i++)
        most += count_items(lists[i]);
    all->names = sm_alloc_array(&job->budget, most, sizeof *all->names);
    all->mentions = sm_alloc_array(&job->budget, most, sizeof *all->mentions);
    if (!all->names || !all->mentions)
        return sm_fail_memory(error);
    SM_TRY(add_types(all, options->column_types, error));
    SM_TRY(add_renames(all, options->rename, error));
    add_list(all, SM_NAMED_BY_COLUMNS, options->columns);
    add_list(all, SM_NAMED_BY_ORDER, options->sort);
    add_list(all, SM_NAMED_BY_ORDER, options->partition_by);
    add_list(all, SM_NAMED_BY_EXCLUDE, options->exclude);
    for (size_t i = 0; i < tested; i++)
        add(all, SM_NAMED_BY_WHERE, sm_condition_column_name(all->condition, i));
    return SM_OK;
}

bool sm_is_added_column(const sm_options *options, sm_span name)
{
    name = sm_span_trim(name);
    return sm_list_has(options->source_column, name) || sm_list_has(options->row_id, name) ||
           sm_list_has(options->rest_as_map, name);
}

void sm_mentions_free(sm_mentions *all, sm_budget *budget)
{
    sm_condition_free(all->condition);
    sm_free(budget, all->names);
    sm_free(budget, all->mentions);
}
