/* From what readers declare to the columns that a job writes.
 *
 * Each input makes an offer: its fields under their new names, with the types that they need. The offers are
 * merged, and the selection picks from that. A binding then says how one input's batches become those. */
#ifndef SM_RUN_BIND_BIND_H
#define SM_RUN_BIND_BIND_H

#include "run/bind/derive.h"

/* ---- The columns that options name ---- */

typedef enum {
    SM_NAMED_BY_TYPE,
    SM_NAMED_BY_RENAME,
    SM_NAMED_BY_COLUMNS,
    SM_NAMED_BY_EXCLUDE,
    SM_NAMED_BY_WHERE,
    SM_NAMED_BY_ORDER
} sm_named_by;

typedef struct {
    sm_named_by option;
    sm_span new_name; /* For a rename. */
    sm_field type;    /* For a type. */
    bool is_met;      /* Some input has the column. Kept up for types and renames. */
} sm_mention;

typedef struct {
    sm_span *names;
    sm_mention *mentions; /* One for each name. */
    size_t count;
    sm_condition *condition; /* Or NULL. */
} sm_mentions;

/* Fills zeroed mentions, which borrow the job's options and must be freed whatever the result. */
sm_status sm_mentions_parse(sm_mentions *mentions, sm_job *job, sm_error *error);
void sm_mentions_free(sm_mentions *mentions, sm_budget *budget);

/* Whether it names a column that an option adds. */
bool sm_is_added_column(const sm_options *options, sm_span name);

/* ---- One input's offer ---- */

typedef struct {
    sm_schema
        schema;     /* The reader's fields in their order, then keys, then fields that it has yet to meet. */
    sm_schema keys; /* Each one's `detail` is its value, or NULL for a null. */
    const sm_schema *widened; /* The types that earlier passes found a need for. */
    sm_derivation derivation;
    bool leaves_text; /* For verify: the job neither respells it nor applies --null. */
} sm_offer;

/* Fills `offer->schema`, which must be empty, from the reader and `offer->keys`. */
sm_status sm_offer_make(sm_offer *offer, sm_reader *reader, sm_mentions *mentions,
                        const sm_widenings *widenings, sm_error *error);

/* ---- The union of the offers ---- */

typedef enum { SM_USE_NONE, SM_USE_EXCLUDED, SM_USE_IN_MAP, SM_USE_WRITTEN } sm_use;

typedef struct {
    size_t holders, last_holder; /* Inputs that have the field. */
    size_t first_lacker;         /* Or SIZE_MAX. */
    sm_use use;                  /* Set by the selection. */
    size_t cause;                /* One more than where `causes` names the input that widened it; or 0. */
    bool types_differ;
    bool is_narrowed; /* An input declares a wider type, but has no value. */
} sm_merged_field;

typedef struct {
    sm_schema schema;
    sm_buffer facts; /* An sm_merged_field for each. */
    sm_buffer causes;
    size_t offers;
    bool types_differ;
} sm_merge;

static inline sm_merged_field *sm_merge_facts(const sm_merge *merge, size_t field)
{
    return (sm_merged_field *)(void *)merge->facts.data + field;
}

sm_status sm_merge_add(sm_merge *merge, const sm_schema *offered, sm_error *error);

/* Notes that the field is as wide as it is for the sake of that input. */
sm_status sm_merge_blame(sm_merge *merge, size_t field, const char *input, sm_error *error);

/* Gives each offered field's position in the union, or SM_NO_COLUMN, in a new array. NULL when out of memory.
 */
size_t *sm_merge_match(const sm_merge *merge, const sm_schema *offered);

/* ---- The selection ---- */

typedef struct {
    /* The output's fields, and then those that only the condition or the sort needs. An `origin` is a
     * position in the union.
     */
    sm_schema working;
    sm_schema written; /* The output's alone. A column of nulls is text. */
    sm_filter filter;  /* Over `working`. */
    uint64_t renamed;
    bool narrows_times; /* So a finer value would widen them again. */
} sm_selection;

typedef struct {
    const char *reserved; /* Names that the output needs for itself; may be NULL. */
    bool prefers_text;    /* Every input is copied as text. */
    bool is_one_of_many;  /* The options were written for other inputs too. */
    bool is_geometry_only;
    bool is_merge;             /* The rows come from several inputs. */
    bool holds_primary_key;    /* As the output's format says. */
    bool prefers_microseconds; /* To nanoseconds, in a column that is not known to need those. */
} sm_selection_rules;

/* Fills a zeroed selection, to be freed whatever the result, and binds the condition. */
sm_status sm_selection_make(sm_selection *selection, sm_job *job, sm_merge *merge,
                            const sm_mentions *mentions, sm_selection_rules rules, sm_error *error);
void sm_selection_free(sm_selection *selection);

/* ---- One input's binding ---- */

typedef struct {
    sm_schema stored; /* What its batches hold: the fields that the reader fills, then those filled here. */
    sm_schema wanted; /* The first of those. It borrows them. */
    const sm_schema *working;
    sm_buffer fills;    /* How each of the others is filled, in order. */
    sm_buffer gathered; /* The stored columns that go into the map. */
    sm_derivation derivation;
    const char *null;  /* Text that the job is to make null, or NULL. */
    size_t *order;     /* The stored column for each working field, and then the rest. */
    size_t *positions; /* For the reader's filter. */
} sm_binding;

/* Fills a zeroed binding, to be freed whatever the result, and tells the reader what is wanted. `label` is
 * for --source-column. */
sm_status sm_binding_make(sm_binding *binding, sm_reader *reader, const sm_offer *offer,
                          const sm_merge *merge, const sm_selection *selection, const char *label,
                          sm_error *error);
void sm_binding_free(sm_binding *binding);

/* Makes a zeroed or used batch an empty one for the reader. These two are safe on any thread. */
sm_status sm_binding_begin_batch(const sm_binding *binding, sm_job *job, sm_batch *batch, sm_error *error);

/* Turns it into a batch of the working fields. Where records are lines, row ids count from its first row. */
sm_status sm_binding_apply(const sm_binding *binding, sm_batch *batch, sm_error *error);

#endif
