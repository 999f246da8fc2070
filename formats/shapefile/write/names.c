/* Names are shared out among the columns of the whole batch, so that each has the same one in every file. */
#include "shapefile/write/names.h"

#include <stdio.h>

#include "base/utf8.h"

#define NAME_BYTES 10
#define WARNING_BYTES 600

typedef struct {
    const char *column;
    char stem[NAME_BYTES + 1]; /* The name that it would have alone. */
    char name[NAME_BYTES + 1]; /* Empty until it is chosen. */
    unsigned number;           /* That ends the name, or 0. */
} naming;

/* Other characters become one "_" between two words, and are otherwise left out. */
static void make_stem(const char *column, char stem[NAME_BYTES + 1])
{
    size_t used = 0;
    bool has_gap = false;
    for (sm_span rest = sm_span_of(column), letter;
         sm_span_take(&rest, SM_MAX(sm_utf8_character(rest), 1), 1, &letter);) {
        if (*letter.data != '_' && !sm_utf8_is_alphanumeric(letter)) {
            has_gap = used && stem[used - 1] != '_';
            continue;
        }
        has_gap &= *letter.data != '_';
        if (used + has_gap + letter.size > NAME_BYTES)
            break;
        if (has_gap)
            stem[used++] = '_';
        memcpy(stem + used, letter.data, letter.size);
        used += letter.size;
        has_gap = false;
    }
    stem[used] = 0;
}

static void spell(const char *stem, unsigned number, char name[NAME_BYTES + 1])
{
    char ending[16] = "";
    if (number)
        (void)snprintf(ending, sizeof ending, "_%u", number);
    sm_span kept = sm_utf8_cut(sm_span_of(stem), NAME_BYTES - strlen(ending));
    memcpy(name, kept.data, kept.size);
    memcpy(name + kept.size, ending, strlen(ending) + 1);
}

static bool is_taken(const naming *all, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (sm_span_is(sm_span_of(all[i].name), name))
            return true;
    return false;
}

static void choose(naming *all, size_t count, naming *one)
{
    char name[NAME_BYTES + 1];
    unsigned number = 0;
    for (size_t i = 0; i < count; i++) /* This spares a search for each number that is surely taken. */
        if (strcmp(all[i].stem, one->stem) == 0)
            number = SM_MAX(number, all[i].number);
    /* An empty name is always taken, by this very column. */
    for (spell(one->stem, number, name); is_taken(all, count, name);)
        spell(one->stem, ++number, name);
    memcpy(one->name, name, sizeof name);
    one->number = number;
}

/* Adds the column if it is new. Letter case does not tell columns apart. */
static naming *find(naming *all, size_t *count, const char *column)
{
    for (size_t i = 0; i < *count; i++)
        if (sm_span_is(sm_span_of(all[i].column), column))
            return &all[i];
    all[*count].column = column;
    make_stem(column, all[*count].stem);
    return &all[(*count)++];
}

/* A name that fits is never pushed aside by one that is changed. */
static void choose_from(naming *all, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++)
        if (strcmp(all[i].stem, all[i].column) == 0)
            choose(all, count, &all[i]);
    for (size_t i = first; i < count; i++)
        if (!*all[i].name)
            choose(all, count, &all[i]);
}

static sm_status report_changes(const sm_dbf_plan *plan, sm_writer *writer, sm_error *error)
{
    const sm_schema *schema = plan->schema;
    sm_buffer changes = sm_buffer_on(&writer->job->budget);
    for (size_t i = 0; i < schema->count; i++) {
        if (strcmp(schema->fields[i].name, plan->fields[i].name) != 0) {
            writer->counts.repairs[SM_REPAIR_COLUMN_RENAMED]++;
            sm_buffer_format(&changes, "%s%s becomes %s", changes.size ? ", " : "",
                             SM_EXCERPT(sm_span_of(schema->fields[i].name)), plan->fields[i].name);
        }
        if (changes.size > WARNING_BYTES || (changes.size && i + 1 == schema->count)) {
            sm_job_warn(writer->job, "a shapefile's names have 10 bytes of letters, digits and _, so %s",
                        (const char *)changes.data);
            changes.size = 0;
        }
    }
    sm_status status = sm_buffer_status(&changes, error);
    sm_buffer_free(&changes);
    return status;
}

sm_status sm_dbf_name_fields(sm_dbf_plan *plan, sm_writer *writer, sm_error *error)
{
    const sm_schema *own = plan->schema, *shared = writer->request.shared_columns;
    if (!own->count) {
        spell("FID", 0, plan->fields[0].name);
        return SM_OK;
    }
    size_t count = 0, shared_count = shared ? shared->count : 0;
    naming *all = sm_alloc_array(&writer->job->budget, shared_count + own->count, sizeof *all);
    if (!all)
        return sm_fail_memory(error);
    for (size_t i = 0; i < shared_count; i++)
        find(all, &count, shared->fields[i].name);
    choose_from(all, 0, count);

    size_t first_own = count;
    for (size_t i = 0; i < own->count; i++)
        find(all, &count, own->fields[i].name);
    choose_from(all, first_own, count);

    for (size_t i = 0; i < own->count; i++) {
        char stem[NAME_BYTES + 1]; /* In this input's own letter case. */
        make_stem(own->fields[i].name, stem);
        spell(stem, find(all, &count, own->fields[i].name)->number, plan->fields[i].name);
    }
    sm_free(&writer->job->budget, all);
    return report_changes(plan, writer, error);
}
