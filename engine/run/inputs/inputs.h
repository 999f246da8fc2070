/* A job's inputs as one table: surveys them all for its schema, and then binds one at a time to that. */
#ifndef SM_RUN_INPUTS_INPUTS_H
#define SM_RUN_INPUTS_INPUTS_H

#include "run/bind/bind.h"
#include "run/inputs/crs_options.h"
#include "run/inputs/list.h"
#include "run/stages/stage.h"

/* All of it must outlive the source. */
typedef struct {
    const sm_input_list *list;       /* Read one after another. */
    sm_input input;                  /* The only one, if there is no list. */
    struct ArrowArrayStream *rows;   /* If set, `input` only names these, and no file is read. */
    const sm_format *rows_format;    /* Which reads them. */
    const char *from;                /* For an input that has only a path: its format, or NULL. */
    const char *output;              /* NAME=VALUE folders that hold it too are not columns. May be NULL. */
    const sm_format *target;         /* Whose reserved column names to avoid; may be NULL. */
    const sm_widenings *widenings;   /* May be NULL. */
    const sm_schema *model;          /* Columns to have, whether or not an input does; may be NULL. */
    sm_crs_survey *crs_survey;       /* Of inputs that are read apart from these; may be NULL. */
    const sm_boundaries *boundaries; /* The source sets this itself. */
    bool is_verifying;               /* As in sm_read_request. */
    bool skips_file_check;           /* Likewise. */
    bool is_geometry_only;
    bool gets_new_keys;      /* The rows join a table that numbers them, so their own key is only a column. */
    bool is_one_of_many;     /* The options were written for other inputs too. */
    bool wants_only_columns; /* The rows are not kept, so the inputs' geometries need not agree. */
    bool is_replay;          /* An earlier job has accepted these options for these inputs. */
    bool takes_any_vertex;   /* No row is refused for its vertices. */
    bool shards_each_input;  /* --shard takes a share of each input, and not of the list of them. */
    bool reads_keys_as_text; /* From Hive folders, and only for a format that splits tables. */
} sm_source_request;

typedef struct {
    sm_job *job;
    sm_source_request request;
    sm_input_list own_list;   /* For a request whose input has only a path. */
    size_t count, first, end; /* All are surveyed, and those from `first` up to `end` are read. */
    sm_mentions mentions;
    sm_widenings widenings;
    sm_merge merge;
    sm_selection selection;
    sm_stage *stages;
    sm_box extent;    /* What the open input declares, for the stages. */
    sm_region region; /* Where the stages want its rows to be. */
    sm_crs_survey crs_survey;
    sm_buffer metadata; /* The union of the readers'. Where they differ, it has a null. */
    sm_buffer notes;    /* The stages'. */
    uint64_t fingerprint;
    bool may_widen, prefers_text;

    /* Of the input that is open. */
    size_t index;
    sm_input input;
    sm_buffer storage, label, location;
    sm_reader *reader;
    sm_offer offer;
    sm_schema geometry; /* What the stages make of it. */
    sm_binding binding;
    bool is_resting;
} sm_inputs;

/* Leaves the first input started. Close them whatever the result. */
sm_status sm_inputs_open(sm_inputs *inputs, sm_job *job, const sm_source_request *request, sm_error *error);

/* Closes the reader, whose pieces and batches must be gone, and starts another. */
sm_status sm_inputs_switch(sm_inputs *inputs, size_t index, sm_error *error);

/* Lets the reader, whose pieces must be gone, judge its input as a whole. */
sm_status sm_inputs_finish(sm_inputs *inputs, sm_error *error);

/* Has the reader let go of its files and memory. What sm_reader says of the input stays. */
static inline void sm_inputs_rest(sm_inputs *inputs)
{
    if (!inputs->is_resting)
        inputs->reader->ops->close(inputs->reader);
    inputs->is_resting = true;
}

void sm_inputs_close(sm_inputs *inputs);

#endif
