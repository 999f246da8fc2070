/* sm_read_arrow: a job that its consumer drives, one batch at a time. */
#include <errno.h>

#include "model/settings.h"
#include "run/arrow/export.h"
#include "run/inputs/admission.h"
#include "run/inputs/agreement.h"
#include "run/inputs/find.h"
#include "run/source/source.h"

static const sm_format arrow = { .name = "arrow", .reserved_columns = SM_ARROW_GEOMETRY };

typedef struct {
    sm_job job;
    sm_settings settings; /* The stream outlives the call that lent its arguments, so it keeps copies. */
    sm_input_list inputs;
    sm_source_request request;
    sm_widenings widenings;
    sm_source *source; /* NULL after a failure, which ends the job. */
    bool at_end;
    sm_report *report;
    sm_error error;
    char message[1024];
    sm_arrow_block *home;    /* Holds this struct. */
    sm_arrow_block *batches; /* Where the next one goes. */
} reading;

static sm_status find_inputs(reading *self, const char *const *inputs, size_t input_count, sm_error *error)
{
    sm_budget *budget = &self->job.budget;
    const sm_options *options = &self->job.options;
    if (!input_count)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "no input was given");
    if (options->sort || options->keep_together || options->partition_by || options->partition_size)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "an Arrow stream can be neither sorted nor partitioned; convert to a file for that");
    self->widenings.fields.budget = budget;
    self->request =
        (sm_source_request){ .list = &self->inputs, .target = &arrow, .widenings = &self->widenings };
    SM_TRY(sm_admit_paths(&self->job, &inputs, input_count, options->from, error));
    sm_input_query query = sm_input_query_of(&self->job, inputs, input_count);
    SM_TRY(sm_input_list_find(&self->inputs, &self->job, &query, error));
    sm_warn_of_idle_options(&self->inputs, &self->settings.options, &arrow);
    return SM_OK;
}

static sm_status end_job(reading *self, sm_status status, sm_error *error)
{
    sm_source_close(self->source);
    self->source = NULL;
    sm_arrow_block_drop(self->batches);
    sm_schema_free(&self->widenings.fields);
    sm_input_list_free(&self->inputs);
    status = sm_job_end(&self->job, status, error);
    sm_settings_clear(&self->settings);
    return status;
}

static sm_status export_next(reading *self, struct ArrowArray *into, sm_error *error)
{
    sm_iterator *iterator = sm_source_iterator(self->source);
    while (!self->at_end) {
        const sm_batch *batch;
        SM_TRY(iterator->next(iterator, &batch, error));
        self->at_end = !batch;
        if (self->at_end) {
            sm_stages_report(sm_source_inputs(self->source)->stages);
            sm_job_sum_up_warnings(&self->job);
        }
        sm_report report = { 0 };
        sm_causes_report(sm_source_causes(self->source), &report);
        sm_report_traffic(&self->job, &report);
        sm_report_deliver(self->report, report, &iterator->counts);
        if (self->at_end)
            SM_TRY(sm_check_some_row_was_good(&iterator->counts, &report, error));
        SM_TRY(sm_job_progress(&self->job, "reading", iterator->counts.rows_out, iterator->fraction, error));
        if (batch && batch->rows)
            return sm_arrow_export_batch(&self->batches, iterator->schema, batch, into, error);
    }
    return SM_OK;
}

/* Arrow's callbacks give errno values. A failure ends the job, and every later call repeats it. */
static int outcome(reading *self, sm_status status)
{
    if (status != SM_OK)
        end_job(self, status, &self->error);
    if (self->source)
        return 0;
    switch (self->error.status) {
    case SM_ERROR_IO:
        return EIO;
    case SM_ERROR_MEMORY:
        return ENOMEM;
    case SM_CANCELLED:
        return ECANCELED;
    default:
        return EINVAL;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *into)
{
    reading *self = stream->private_data;
    into->release = NULL;
    if (!self->source)
        return outcome(self, SM_OK);
    const sm_schema *schema = sm_source_iterator(self->source)->schema;
    return outcome(self, sm_arrow_export_schema(&self->job, schema, into, &self->error));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *into)
{
    reading *self = stream->private_data;
    into->release = NULL;
    return outcome(self, self->source ? export_next(self, into, &self->error) : SM_OK);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    reading *self = stream->private_data;
    return self->source ? NULL : sm_error_message(&self->error, self->message, sizeof self->message);
}

static void release(struct ArrowArrayStream *stream)
{
    reading *self = stream->private_data;
    if (self->source)
        end_job(self, SM_OK, &self->error);
    sm_arrow_block_drop(self->home);
    stream->release = NULL;
}

sm_status sm_read_arrow(const char *const *inputs, size_t input_count, const sm_options *options,
                        struct ArrowArrayStream *stream, sm_report *report, sm_error *error)
{
    sm_error unread;
    error = error ? error : &unread;
    stream->release = NULL;
    sm_options taken;
    SM_TRY(sm_options_take(&taken, options, error));
    SM_TRY(sm_report_check(report, error));
    sm_budget allocator = sm_options_allocator(&taken);
    sm_arrow_block *home = sm_arrow_block_new(&allocator, sm_arrow_room(sizeof(reading)));
    if (!home)
        return sm_fail_memory(error);
    reading *self = sm_arrow_block_take(home, sizeof *self);
    self->home = home;
    self->report = report;

    taken.to = taken.output_layer = NULL;
    sm_status status = sm_settings_copy(&self->settings, &taken, error);
    if (status == SM_OK)
        status = sm_job_begin(&self->job, &self->settings.options, NULL, false, error);
    if (status == SM_OK)
        status = find_inputs(self, inputs, input_count, error);
    if (status == SM_OK)
        status = sm_source_open(&self->job, &self->request, &self->source, error);
    if (status == SM_OK)
        status = sm_source_settle_types(&self->source, &self->request, &self->widenings, error);
    if (status != SM_OK) {
        status = end_job(self, status, error);
        sm_arrow_block_drop(home);
        return status;
    }
    *error = (sm_error){ .offset = SM_NO_OFFSET };
    *stream = (struct ArrowArrayStream){ .get_schema = get_schema,
                                         .get_next = get_next,
                                         .get_last_error = get_last_error,
                                         .release = release,
                                         .private_data = self };
    return SM_OK;
}
