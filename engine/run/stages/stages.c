#include "run/stages/stage.h"

extern const sm_stage_ops sm_bbox_stage, sm_intersects_stage, sm_clip_stage, sm_geometry_type_stage,
    sm_where_stage, sm_fit_stage, sm_reproject_stage, sm_force_2d_stage, sm_drop_m_stage, sm_make_valid_stage,
    sm_simplify_stage, sm_precision_stage, sm_mend_stage, sm_explode_stage, sm_orient_stage, sm_finite_stage;

/* In the order in which they apply: first rows are selected, and then their geometry is changed. */
static const sm_stage_ops *const all_stages[] = {
    &sm_bbox_stage,   &sm_intersects_stage, &sm_clip_stage,      &sm_geometry_type_stage,
    &sm_where_stage,  &sm_fit_stage,        &sm_reproject_stage, &sm_force_2d_stage,
    &sm_drop_m_stage, &sm_make_valid_stage, &sm_simplify_stage,  &sm_precision_stage,
    &sm_mend_stage,   &sm_explode_stage,    &sm_orient_stage,    &sm_finite_stage,
};

static bool selects_rows(const sm_stage_ops *ops)
{
    return ops->option && (sm_option_find(ops->option)->effects & SM_SELECTS_ROWS);
}

static bool is_asked_for(const sm_stage *stage)
{
    return stage->ops->option && sm_option_is_set(sm_option_find(stage->ops->option), &stage->job->options);
}

static bool runs_unasked(const sm_stage *stage)
{
    bool is_in_vain = stage->ops->needs_geometry && sm_job_has(stage->job, SM_NO_GEOMETRY);
    return stage->ops->is_needed && !stage->takes_any_vertex && !is_in_vain && stage->ops->is_needed(stage);
}

sm_status sm_stages_open(sm_stage **stages, sm_stage model, sm_error *error)
{
    for (size_t i = 0; i < SM_COUNT(all_stages); i++) {
        const sm_stage_ops *ops = model.ops = all_stages[i];
        if (model.only_selects && !selects_rows(ops))
            continue;
        if (!is_asked_for(&model) && !runs_unasked(&model))
            continue;
        if (!(*stages = sm_alloc(&model.job->budget, SM_MAX(ops->stage_size, sizeof model))))
            return sm_fail_memory(error);
        **stages = model;
        stages = &(*stages)->next;
    }
    return SM_OK;
}

static sm_status pass_plain_table(const sm_stage *stage, const char *path, const char *table, sm_error *error)
{
    const sm_stage_ops *ops = stage->ops;
    if (selects_rows(ops) && !stage->passes_plain_tables)
        return sm_fail(error, SM_ERROR_DATA, NULL, "--%s needs a geometry, and this input has none",
                       ops->option);
    /* Among other layers a plain table is expected, and the only surprise is that it keeps all its rows. */
    if (!is_asked_for(stage) || (stage->passes_plain_tables && !selects_rows(ops)))
        return SM_OK;
    if (table)
        sm_job_warn(stage->job, "--%s has no effect on the layer %s of %s, which has no geometry",
                    ops->option, SM_EXCERPT(sm_span_of(table)), path);
    else
        sm_job_warn(stage->job, "--%s has no effect on %s, which has no geometry", ops->option, path);
    return SM_OK;
}

sm_status sm_stages_bind(sm_stage *stages, sm_schema *schema, const char *path, const char *table,
                         sm_error *error)
{
    for (sm_stage *stage = stages; stage; stage = stage->next) {
        const sm_stage_ops *ops = stage->ops;
        if (ops->needs_geometry && !schema->has_geometry)
            SM_TRY(pass_plain_table(stage, path, table, error));
        else if (ops->bind)
            SM_TRY(ops->bind(stage, schema, path, error));
    }
    return SM_OK;
}

sm_status sm_stages_apply(sm_stage *stages, size_t thread, sm_batch *batch, sm_error *error)
{
    for (sm_stage *stage = stages; stage; stage = stage->next) {
        if (stage->ops->needs_geometry && !batch->schema->has_geometry)
            continue;
        if (stage->ops->needs_boxes)
            sm_batch_compute_bounds(batch);
        SM_TRY(stage->ops->apply(stage, thread, batch, error));
        SM_TRY(sm_batch_status(batch, error));
        assert(sm_batch_is_sound(batch));
    }
    sm_batch_compute_bounds(batch);
    return SM_OK;
}

void sm_stages_end_at(sm_stage *stages, uint64_t last_record)
{
    for (sm_stage *stage = stages; stage; stage = stage->next)
        stage->last_record = last_record;
}

void sm_stages_report(const sm_stage *stages)
{
    for (const sm_stage *stage = stages; stage; stage = stage->next)
        if (stage->ops->report)
            stage->ops->report(stage);
}

void sm_stages_close(sm_stage *stages)
{
    for (sm_stage *next; stages; stages = next) {
        next = stages->next;
        if (stages->ops->close)
            stages->ops->close(stages);
        sm_free(&stages->job->budget, stages);
    }
}
