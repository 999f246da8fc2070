#include "run/inputs/layers.h"

#include "io/path.h"
#include "model/layer_choice.h"

sm_status sm_layers_visit_failure(const sm_layer_walk *walk, const sm_input *input, sm_status status,
                                  sm_error *error)
{
    if (!sm_is_fault_of_input(status, error))
        return status;
    sm_error reason = *error;
    sm_input failed = *input;
    failed.failure = &reason;
    return walk->visit(walk->context, &failed, SM_RANK_SPATIAL, error);
}

/* The build may lack a library for it. */
static sm_status check_readable(sm_job *job, const sm_input *input, sm_error *error)
{
    const sm_format *format;
    if (input->format->reader)
        return SM_OK;
    sm_buffer location = sm_buffer_on(&job->budget);
    sm_input_put_location(input, &location);
    sm_status status = sm_buffer_status(&location, error);
    if (status == SM_OK)
        status = sm_format_for_input((const char *)location.data, input->format->name, &format, error);
    sm_buffer_free(&location);
    return status;
}

static sm_archive archive_of(const sm_layer_walk *walk, const sm_input *file)
{
    return (sm_archive){ .job = walk->job,
                         .input = *file,
                         .from = walk->from,
                         .pass_over = walk->pass_over,
                         .context = walk->pass_over_context };
}

static void warn_passed_over(sm_job *job, const sm_input *input, sm_rank rank)
{
    if (rank == SM_RANK_DOUBTFUL)
        sm_job_warn(job,
                    "%s: %s is passed over, as it does not look like data; name it with --layer to read it",
                    input->path, input->member);
    else
        sm_job_warn(job, "%s: %s is passed over; name it with --layer, or pass --all-layers", input->path,
                    input->member);
}

/* ---- Every layer ---- */

typedef struct {
    const sm_layer_walk *walk;
    sm_input input;
    sm_rank rank;
    sm_buffer layer; /* In an archive, a table's name follows its file's and a slash. */
    size_t count;
} table_listing;

static sm_status visit_table(void *context, sm_span name, sm_error *error)
{
    table_listing *tables = context;
    sm_input *input = &tables->input;
    tables->layer.size = 0;
    if (input->member)
        sm_buffer_format(&tables->layer, "%s/", input->member);
    size_t table_at = tables->layer.size;
    sm_buffer_format(&tables->layer, "%.*s", (int)name.size, (const char *)name.data);
    SM_TRY(sm_buffer_status(&tables->layer, error));
    input->layer = (const char *)tables->layer.data;
    input->table = input->layer + table_at;
    tables->count++;
    return tables->walk->visit(tables->walk->context, input, tables->rank, error);
}

static sm_status visit_dataset(const sm_layer_walk *walk, const sm_input *input, sm_rank rank,
                               sm_error *error)
{
    table_listing tables = {
        .walk = walk, .input = *input, .rank = rank, .layer = sm_buffer_on(&walk->job->budget)
    };
    SM_TRY(check_readable(walk->job, input, error));
    if (sm_input_holds_layers(input)) {
        sm_dataset *dataset;
        SM_TRY(sm_input_open_dataset(input, walk->job, &dataset, error));
        sm_status status =
            input->format->reader->list_layers(walk->job, dataset, visit_table, &tables, error);
        sm_buffer_free(&tables.layer);
        SM_TRY(status);
    }
    return tables.count ? SM_OK : walk->visit(walk->context, input, rank, error);
}

static sm_status visit_file(const sm_layer_walk *walk, const sm_input *file, sm_rank rank, sm_error *error);

static sm_status visit_members(const sm_layer_walk *walk, const sm_archive *archive, sm_error *error)
{
    bool takes_doubtful = walk->takes_doubtful || archive->first_rank == SM_RANK_DOUBTFUL;
    for (size_t i = 0; i < archive->count; i++) {
        sm_rank rank;
        sm_input member = sm_archive_get(archive, i, &rank);
        if (rank != SM_RANK_DOUBTFUL || takes_doubtful)
            SM_TRY(visit_file(walk, &member, rank, error));
        else
            warn_passed_over(walk->job, &member, rank);
    }
    return SM_OK;
}

static sm_status visit_archive(const sm_layer_walk *walk, const sm_input *file, sm_error *error)
{
    sm_archive archive = archive_of(walk, file);
    sm_status status = sm_archive_list(&archive, error);
    if (status == SM_OK && !archive.count && !walk->from)
        sm_job_warn(walk->job, "%s is passed over, as it holds no layer that can be read",
                    file->member ? file->member : file->path);
    if (status == SM_OK)
        status = visit_members(walk, &archive, error);
    sm_archive_free(&archive);
    return status;
}

static sm_status visit_file(const sm_layer_walk *walk, const sm_input *file, sm_rank rank, sm_error *error)
{
    sm_status status =
        file->format ? visit_dataset(walk, file, rank, error) : visit_archive(walk, file, error);
    return sm_layers_visit_failure(walk, file, status, error);
}

sm_status sm_layers_visit_all(const sm_layer_walk *walk, const sm_input *file, sm_error *error)
{
    return visit_file(walk, file, SM_RANK_SPATIAL, error);
}

/* ---- One layer ---- */

typedef struct {
    sm_layer_choice choice;
    sm_input best;
    sm_buffer strings; /* Its member and its table. */
    sm_error failure;  /* Of the first file whose layers could not be listed. */
} chooser;

static sm_status offer(void *context, const sm_input *input, sm_rank rank, sm_error *error)
{
    chooser *c = context;
    if (input->failure && c->failure.status == SM_OK)
        c->failure = *input->failure;
    if (input->failure ||
        !sm_layer_choice_offer(&c->choice, sm_span_of(input->layer), sm_span_of(input->member), rank))
        return SM_OK;
    c->strings.size = 0;
    sm_buffer_format(&c->strings, "%s%c%s", input->member, '\0', input->table ? input->table : "");
    SM_TRY(sm_buffer_status(&c->strings, error));
    c->best = *input;
    c->best.member = (const char *)c->strings.data;
    c->best.table = input->table ? c->best.member + strlen(c->best.member) + 1 : NULL;
    c->best.layer = NULL;
    return SM_OK;
}

static sm_status offer_members(const sm_layer_walk *walk, const sm_archive *archive, chooser *c,
                               sm_error *error)
{
    const char *wanted = c->choice.wanted;
    for (size_t i = 0; i < archive->count; i++) {
        sm_rank rank;
        sm_input member = sm_archive_get(archive, i, &rank);
        bool is_layer = rank != SM_RANK_DOUBTFUL || rank == archive->first_rank;
        if (wanted ? !sm_input_holds_layers(&member) : is_layer)
            SM_TRY(offer(c, &member, rank, error));
    }
    if (!wanted || c->choice.matches)
        return SM_OK;
    /* Members that hold layers have to be unpacked to show them, so they come last. */
    sm_layer_walk inside = *walk;
    inside.visit = offer;
    inside.context = c;
    inside.takes_doubtful = true;
    for (size_t i = 0; i < archive->count; i++) {
        sm_rank rank;
        sm_input member = sm_archive_get(archive, i, &rank);
        if (sm_input_holds_layers(&member))
            SM_TRY(visit_file(&inside, &member, rank, error));
    }
    if (c->choice.matches || c->failure.status == SM_OK)
        return SM_OK;
    *error = c->failure;
    return (sm_status)error->status;
}

static void warn_of_others(const sm_archive *archive)
{
    for (size_t i = 0; i < archive->count; i++) {
        sm_rank rank;
        sm_input member = sm_archive_get(archive, i, &rank);
        if (rank != archive->first_rank && rank != SM_RANK_DOUBTFUL)
            warn_passed_over(archive->job, &member, rank);
    }
}

static sm_status choose(const sm_layer_walk *walk, const sm_input *file, const char *wanted, sm_error *error)
{
    if (file->format) {
        SM_TRY(check_readable(walk->job, file, error));
        return walk->visit(walk->context, file, SM_RANK_SPATIAL, error);
    }
    sm_buffer empty = sm_buffer_on(&walk->job->budget);
    sm_archive archive = archive_of(walk, file);
    chooser c = { .choice = { .wanted = wanted, .listed = empty }, .strings = empty };
    sm_status status = sm_archive_list(&archive, error);
    if (status == SM_OK)
        status = offer_members(walk, &archive, &c, error);
    bool has_none_of_format = status == SM_OK && walk->from && !archive.count;
    status = sm_layer_choice_end(&c.choice, file->path, status, error);
    if (status == SM_OK && !wanted)
        warn_of_others(&archive);
    sm_archive_free(&archive);
    if (status == SM_OK)
        status = choose(walk, &c.best, NULL, error);
    sm_buffer_free(&c.strings);
    return has_none_of_format ? SM_OK : status;
}

sm_status sm_layers_visit_one(const sm_layer_walk *walk, const sm_input *file, const char *wanted,
                              sm_error *error)
{
    sm_input input = *file;
    input.table = file->format && sm_input_holds_layers(file) ? wanted : NULL;
    return sm_layers_visit_failure(walk, file, choose(walk, &input, wanted, error), error);
}
