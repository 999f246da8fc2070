/* --where: a small SQL condition, with SQL's three-valued nulls. It is parsed, bound once to the types of
 * its columns, and then evaluated on any thread. */
#ifndef SM_MODEL_CONDITION_H
#define SM_MODEL_CONDITION_H

#include "model/batch.h"

#define SM_CONDITION_MAX_DEPTH 64 /* Of parentheses and NOTs. */

typedef struct sm_condition sm_condition;

/* `text` must outlive the condition. Free it whatever the result. */
sm_status sm_condition_parse(sm_budget *budget, const char *text, sm_condition **condition, sm_error *error);
void sm_condition_free(sm_condition *condition); /* `condition` may be NULL. */

/* Its columns are numbered in the order in which it first names them. `condition` may be NULL. */
size_t sm_condition_column_count(const sm_condition *condition);
sm_span sm_condition_column_name(const sm_condition *condition, size_t column);

/* Writes "--where, at character 12" for a message about that column. Returns `into`. */
const char *sm_condition_locate(const sm_condition *condition, size_t column, char *into, size_t size);

/* Give every column its type, and then bind, which checks each comparison and reads its literals. */
void sm_condition_set_type(sm_condition *condition, size_t column, const sm_field *field);
sm_status sm_condition_bind(sm_condition *condition, sm_error *error);

/* After the last row: fails if binding counted on a guessed type to widen, as it has not. `condition` may be
 * NULL. */
sm_status sm_condition_conclude(const sm_condition *condition, sm_error *error);

#define SM_NO_COLUMN SIZE_MAX
#define SM_GEOMETRY_COLUMN (SIZE_MAX - 1)

/* A bound condition, and where a schema has its columns. One with SM_NO_COLUMN may hold anything, so a reader
 * that sees only some of them can still rule rows out. */
typedef struct {
    const sm_condition *condition; /* NULL if there is none. */
    size_t *positions;             /* By the condition's column: a field's index, or one of the two above. */
} sm_filter;

/* Marks as filtered the kept rows for which the condition cannot be true. */
void sm_filter_rows(const sm_filter *filter, sm_batch *batch);

/* The same where all columns are at hand. Text that is no number or date is unknown, and the rows that this
 * costs are counted. A row that depends on an ambiguous date is bad. */
sm_status sm_filter_decide(const sm_filter *filter, sm_batch *batch, sm_error *error);

/* What is known of a column in some rows. Zeroed, it says nothing. */
typedef struct {
    bool has_no_nulls, has_only_nulls, has_bounds;
    sm_span least, most; /* As sm_column_get gives them. They need not be exact, and may leave out NaN. */
} sm_value_range;

/* Whether any of those rows can match. `ranges` is by the condition's column. */
bool sm_condition_may_match(const sm_condition *condition, const sm_value_range *ranges);

#endif
