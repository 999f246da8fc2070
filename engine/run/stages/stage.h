/* A stage drops rows or changes their geometry. The list, in order, is in stages.c. */
#ifndef SM_RUN_STAGES_STAGE_H
#define SM_RUN_STAGES_STAGE_H

#include "model/format.h"
#include "run/stages/boundary.h"

typedef struct sm_stage sm_stage;

typedef struct {
    const char *option; /* The stage runs if this is set, or else when it `is_needed`. Either may be NULL. */
    bool (*is_needed)(const sm_stage *stage);
    size_t stage_size;   /* 0 for a plain sm_stage. */
    bool needs_geometry; /* Without one, the option is an error if it selects rows, and else has no effect. */
    bool needs_boxes;

    /* Optional. Called for each input, on the job's thread: checks its schema, and changes what that says of
     * the geometry to what will be true afterwards. `path` is for messages. */
    sm_status (*bind)(sm_stage *stage, sm_schema *schema, const char *path, sm_error *error);
    /* Runs for several batches at once, each with its own `thread`. Rows that are not kept are still there.
     */
    sm_status (*apply)(sm_stage *stage, size_t thread, sm_batch *batch, sm_error *error);
    void (*report)(const sm_stage *stage); /* Optional: tells the caller what was done, after the last row. */
    void (*close)(sm_stage *stage);        /* Optional. */
} sm_stage_ops;

/* A stage's own struct starts with this, and is otherwise zeroed at first. */
struct sm_stage {
    const sm_stage_ops *ops;
    sm_job *job;
    const sm_filter *filter; /* --where, bound to the batches' columns. */
    const sm_format *target; /* May be NULL. */
    const sm_boundaries *boundaries;
    const sm_box *extent;     /* What the input that is being bound declares; empty if it does not. */
    bool only_selects;        /* The geometries are not kept, so no stage changes them. */
    sm_region *region;        /* Set by the stages that select by place, for that input, in its CRS. */
    bool passes_plain_tables; /* An input with no geometry is one of several layers, so it is left whole. */
    bool takes_any_vertex;    /* No stage runs unasked. */
    sm_buffer *notes;         /* Members of the recorded options' JSON, each after a comma. */
    uint64_t last_record;     /* The last that is written, once --limit has ended an input; else 0. */
    sm_stage *next;
};

/* Makes the stages that the options ask for. Close them whatever the result. */
sm_status sm_stages_open(sm_stage **stages, sm_stage model, sm_error *error);
/* `table` is the input's name in a dataset that holds several, or NULL. */
sm_status sm_stages_bind(sm_stage *stages, sm_schema *schema, const char *path, const char *table,
                         sm_error *error);
sm_status sm_stages_apply(sm_stage *stages, size_t thread, sm_batch *batch,
                          sm_error *error); /* It leaves the boxes computed. */
void sm_stages_end_at(sm_stage *stages, uint64_t last_record);
void sm_stages_report(const sm_stage *stages);
void sm_stages_close(sm_stage *stages);

/* For a stage's `bind`: a single geometry of this kind may come out as a multi. */
static inline void sm_schema_allow_splits(sm_schema *schema, uint32_t kind)
{
    if (schema->geometry_types & SM_WKB_EVERY_DIMENSION << kind)
        schema->geometry_types = 0;
}

#endif
