/* Runs a condition's steps, on rows a column at a time or on ranges of values.
 *
 * An outcome says whether a test may be true and whether it may be false. Neither is SQL's unknown, and both
 * is what comes of a column that is only partly known. */
#include "model/condition/tree.h"
#include "model/text/given.h"

enum { UNKNOWN = 0, MAY_BE_TRUE = 1, MAY_BE_FALSE = 2, EITHER = 3 };

/* Each level of parentheses holds an OR's and an AND's left side, and a test needs two positions. */
#define STACK_DEPTH (2 * SM_CONDITION_MAX_DEPTH + 4)
#define STRIDE 128 /* Rows at a time: enough to pay for a step's setting up, with a stack of 17 KB. */

/* Why a row's text could not be compared, from the mildest on. */
typedef struct {
    enum doubt_kind { NO_DOUBT, NO_NUMBER, NO_MOMENT, UNCLEAR_MOMENT } kind;
    const sm_term *term;
} doubt;

typedef struct {
    const sm_condition *condition;
    size_t count;
    /* Either rows or ranges. */
    const size_t *positions;
    const sm_batch *batch;
    size_t first;
    doubt *doubts; /* If set, these note such text by row, and it is unknown. Else it may go either way. */
    const sm_value_range *ranges;
} subject;

static uint8_t outcome_of(bool is_true)
{
    return is_true ? MAY_BE_TRUE : MAY_BE_FALSE;
}

static uint8_t compare(const sm_step *step, const sm_scalar *left, const sm_scalar *right)
{
    if (left->kind == SM_SCALAR_NULL || right->kind == SM_SCALAR_NULL)
        return UNKNOWN;
    return outcome_of(step->orders & sm_scalar_order(left, right));
}

/* Whether an IN has a literal from `least` to `most`. */
static bool lists_between(const sm_step *step, const sm_term *terms, const sm_scalar *least,
                          const sm_scalar *most)
{
    size_t low = 1, high = step->term_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sm_scalar_order(&terms[middle].value, least) == SM_LESS)
            low = middle + 1;
        else
            high = middle;
    }
    return low < step->term_count && sm_scalar_order(&terms[low].value, most) != SM_GREATER;
}

/* ---- Rows ---- */

static const sm_column *column_of(const subject *s, const sm_term *term)
{
    size_t position = s->positions[term->column];
    if (position == SM_GEOMETRY_COLUMN)
        return &s->batch->geometry;
    return position == SM_NO_COLUMN ? NULL : &s->batch->columns[position];
}

static uint8_t raise_doubt(const subject *s, size_t i, const sm_term *term, enum doubt_kind kind)
{
    if (!sm_column_get(column_of(s, term), s->first + i).size)
        return UNKNOWN;
    if (s->doubts && kind > s->doubts[i].kind)
        s->doubts[i] = (doubt){ .kind = kind, .term = term };
    return s->doubts ? UNKNOWN : EITHER;
}

static uint8_t test_value(const sm_step *step, const sm_term *terms, const sm_scalar *value,
                          const sm_scalar *other)
{
    if (step->kind == SM_STEP_IN && value->kind != SM_SCALAR_NULL)
        return outcome_of(lists_between(step, terms, value, value));
    return compare(step, value, other);
}

static bool has_digit(sm_span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] >= '0' && text.data[i] <= '9')
            return true;
    return false;
}

/* A date that can be read in two ways is clear enough if both give one outcome. */
static uint8_t test_written_moment(const subject *s, const sm_step *step, const sm_term *terms, size_t i)
{
    sm_span text = sm_column_get(column_of(s, &terms[0]), s->first + i);
    unsigned given = sm_given_date_order(&s->batch->job->options), first = given ? given : SM_SHOWS_DAY_FIRST;
    const unsigned orders[] = { 0, first, SM_SHOWS_ORDER & ~first };
    uint8_t outcomes = UNKNOWN;
    for (size_t k = 0; k < SM_COUNT(orders); k++) {
        bool has_zone;
        sm_scalar value = sm_scalar_moment(text, step->domain, orders[k], &has_zone);
        if (value.kind == SM_SCALAR_NULL)
            continue;
        outcomes |= step->has_zone && !has_zone ? EITHER : test_value(step, terms, &value, &terms[1].value);
        if (!orders[k] || given)
            break;
    }
    if (outcomes != UNKNOWN)
        return outcomes == EITHER ? raise_doubt(s, i, &terms[0], UNCLEAR_MOMENT) : outcomes;
    if (!sm_step_is_ordering(step))
        return outcome_of(step->kind == SM_STEP_COMPARE && !(step->orders & SM_EQUAL));
    sm_scalar start = sm_scalar_period(text);
    if (step->domain == SM_DOMAIN_MOMENT && start.kind != SM_SCALAR_NULL)
        return compare(step, &start, &terms[1].value);
    return raise_doubt(s, i, &terms[0], has_digit(text) ? UNCLEAR_MOMENT : NO_MOMENT);
}

static void test_rows(const subject *s, const sm_step *step, const sm_term *terms, uint8_t *outcomes)
{
    bool has_two = step->kind == SM_STEP_COMPARE && terms[1].kind == SM_TERM_COLUMN;
    const sm_column *left = column_of(s, &terms[0]), *right = has_two ? column_of(s, &terms[1]) : left;
    const sm_field *field = &sm_column_of(s->condition, terms[0].column)->field;
    const sm_field *second = has_two ? &sm_column_of(s->condition, terms[1].column)->field : field;
    bool is_written_moment =
        field->type == SM_TYPE_TEXT && (step->domain == SM_DOMAIN_MOMENT || step->domain == SM_DOMAIN_CLOCK);
    if (!left || !right) {
        memset(outcomes, EITHER, s->count);
        return;
    }
    for (size_t i = 0, row = s->first; i < s->count; i++, row++) {
        if (step->kind == SM_STEP_IS_NULL) {
            outcomes[i] = outcome_of(!left->valid[row]);
        } else if (!left->valid[row] || !right->valid[row]) {
            outcomes[i] = UNKNOWN;
        } else if (step->kind == SM_STEP_LIKE) {
            outcomes[i] = outcome_of(sm_value_is_like(field, sm_column_get(left, row), terms[1].text,
                                                      step->escape, step->ignores_case));
        } else if (is_written_moment) {
            outcomes[i] = test_written_moment(s, step, terms, i);
        } else {
            sm_scalar value = sm_scalar_load(field, step->domain, sm_column_get(left, row));
            sm_scalar other =
                has_two ? sm_scalar_load(second, step->domain, sm_column_get(right, row)) : terms[1].value;
            if (value.kind == SM_SCALAR_NULL && field->type == SM_TYPE_TEXT)
                outcomes[i] = raise_doubt(s, i, &terms[0], NO_NUMBER);
            else if (has_two && other.kind == SM_SCALAR_NULL && second->type == SM_TYPE_TEXT)
                outcomes[i] = raise_doubt(s, i, &terms[1], NO_NUMBER);
            else
                outcomes[i] = test_value(step, terms, &value, &other);
        }
    }
}

/* ---- Ranges ---- */

static uint8_t test_range(const subject *s, const sm_step *step, const sm_term *terms)
{
    const sm_value_range *range = &s->ranges[terms[0].column];
    const sm_field *field = &sm_column_of(s->condition, terms[0].column)->field;
    if (range->has_only_nulls)
        return step->kind == SM_STEP_IS_NULL ? MAY_BE_TRUE : UNKNOWN;
    if (step->kind == SM_STEP_IS_NULL)
        return range->has_no_nulls ? MAY_BE_FALSE : EITHER;
    if (!range->has_bounds || step->kind == SM_STEP_LIKE || terms[1].kind == SM_TERM_COLUMN ||
        step->domain != sm_domain_of(field->type))
        return EITHER;
    sm_scalar least = sm_scalar_load(field, step->domain, range->least);
    sm_scalar most = sm_scalar_load(field, step->domain, range->most);
    if (least.kind == SM_SCALAR_NULL || most.kind == SM_SCALAR_NULL)
        return EITHER;
    if (step->kind == SM_STEP_IN)
        return lists_between(step, terms, &least, &most) ? EITHER : MAY_BE_FALSE;
    unsigned low = sm_scalar_order(&least, &terms[1].value), high = sm_scalar_order(&most, &terms[1].value);
    unsigned possible = low | high | (low != high ? SM_EQUAL : 0);
    return (possible & step->orders ? MAY_BE_TRUE : 0) | (possible & ~step->orders ? MAY_BE_FALSE : 0);
}

/* ---- Both ---- */

static void run_test(const subject *s, const sm_step *step, uint8_t *outcomes)
{
    const sm_term *terms = sm_terms_of(s->condition, step);
    bool is_constant = terms[0].kind != SM_TERM_COLUMN;
    if (step->kind == SM_STEP_IS_NULL && is_constant)
        memset(outcomes, outcome_of(terms[0].kind == SM_TERM_NULL), s->count);
    else if (step->kind != SM_STEP_IS_NULL && step->domain == SM_DOMAIN_NONE)
        memset(outcomes, UNKNOWN, s->count);
    else if (is_constant)
        memset(outcomes, compare(step, &terms[0].value, &terms[1].value), s->count);
    else if (s->batch)
        test_rows(s, step, terms, outcomes);
    else
        *outcomes = test_range(s, step, terms);
}

/* AND may be true if both sides may be, and false if either may be. OR is the reverse. */
static void combine(uint8_t *left, const uint8_t *right, size_t count, uint8_t needs_both)
{
    for (size_t i = 0; i < count; i++)
        left[i] = (uint8_t)((left[i] & right[i]) | ((left[i] | right[i]) & ~needs_both));
}

/* Leaves the outcomes in stack[0]. */
static void run_steps(const subject *s, uint8_t (*stack)[STRIDE])
{
    size_t count, depth = 0;
    const sm_step *steps = sm_steps_of(s->condition, &count);
    for (const sm_step *step = steps; step < steps + count; step++) {
        if (step->kind == SM_STEP_AND || step->kind == SM_STEP_OR) {
            depth--;
            combine(stack[depth - 1], stack[depth], s->count,
                    step->kind == SM_STEP_AND ? MAY_BE_TRUE : MAY_BE_FALSE);
        } else if (step->kind == SM_STEP_NOT) {
            for (uint8_t *outcome = stack[depth - 1]; outcome < stack[depth - 1] + s->count; outcome++)
                *outcome = (uint8_t)((*outcome << 1 | *outcome >> 1) & EITHER);
        } else {
            run_test(s, step, stack[depth++]);
        }
    }
}

void sm_filter_rows(const sm_filter *filter, sm_batch *batch)
{
    uint8_t stack[STACK_DEPTH][STRIDE] = { 0 };
    subject s = { .condition = filter->condition, .positions = filter->positions, .batch = batch };
    for (; s.first < batch->rows; s.first += s.count) {
        s.count = SM_MIN(batch->rows - s.first, STRIDE);
        run_steps(&s, stack);
        uint8_t *fates = batch->fates + s.first;
        for (size_t i = 0; i < s.count; i++)
            fates[i] = fates[i] == SM_ROW_KEPT && !(stack[0][i] & MAY_BE_TRUE) ? SM_ROW_FILTERED : fates[i];
    }
}

/* For a row that might have been kept, but for its text. */
static sm_status report_doubt(const subject *s, sm_batch *batch, size_t row, doubt found, sm_error *error)
{
    sm_span name = sm_column_of(s->condition, found.term->column)->name;
    sm_span text = sm_column_get(column_of(s, found.term), row);
    if (found.kind == UNCLEAR_MOMENT)
        return sm_batch_reject(
            batch, row, error,
            "--where cannot tell how \"%s\" in the text column \"%s\" compares with a date or a time; give "
            "the column a type with --column-type",
            SM_EXCERPT(text), SM_EXCERPT(name));
    batch->counts.repairs[SM_REPAIR_NOT_COMPARED]++;
    if (batch->notice.status == SM_OK)
        sm_error_set(&batch->notice, SM_ERROR_DATA, NULL,
                     "--where leaves out rows whose \"%s\" is no %s, such as \"%s\"", SM_EXCERPT(name),
                     found.kind == NO_NUMBER ? "number" : "date or time", SM_EXCERPT(text));
    return SM_OK;
}

sm_status sm_filter_decide(const sm_filter *filter, sm_batch *batch, sm_error *error)
{
    uint8_t stack[STACK_DEPTH][STRIDE] = { 0 }, outcomes[STRIDE];
    doubt doubts[STRIDE];
    subject s = { .condition = filter->condition, .positions = filter->positions, .batch = batch };
    for (; s.first < batch->rows; s.first += s.count) {
        s.count = SM_MIN(batch->rows - s.first, STRIDE);
        s.doubts = memset(doubts, 0, sizeof doubts);
        run_steps(&s, stack);
        memcpy(outcomes, stack[0], s.count);
        for (size_t i = 0, row = s.first; i < s.count; i++, row++) {
            if (batch->fates[row] != SM_ROW_KEPT || outcomes[i] & MAY_BE_TRUE)
                continue;
            if (doubts[i].kind && s.doubts) { /* A second run shows whether such text made the difference. */
                s.doubts = NULL;
                run_steps(&s, stack);
            }
            if (doubts[i].kind && stack[0][i] & MAY_BE_TRUE)
                SM_TRY(report_doubt(&s, batch, row, doubts[i], error));
            if (batch->fates[row] == SM_ROW_KEPT)
                batch->fates[row] = SM_ROW_FILTERED;
        }
    }
    return SM_OK;
}

bool sm_condition_may_match(const sm_condition *condition, const sm_value_range *ranges)
{
    uint8_t stack[STACK_DEPTH][STRIDE] = { 0 };
    run_steps(&(subject){ .condition = condition, .count = 1, .ranges = ranges }, stack);
    return stack[0][0] & MAY_BE_TRUE;
}
