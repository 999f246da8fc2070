/* Checks a condition against its columns' types, and reads each literal as a value of its column. */
#include <stdlib.h>

#include "model/condition/tree.h"
#include "model/value.h"

void sm_condition_set_type(sm_condition *condition, size_t column, const sm_field *field)
{
    sm_field *own = &sm_column_of(condition, column)->field;
    sm_field_copy_type(field, own);
    own->role = field->role;
    own->is_guessed = field->is_guessed;
}

static sm_status fail_mismatch(const sm_condition *condition, const sm_term *column, const sm_term *other,
                               sm_error *error)
{
    const sm_named_column *named = sm_column_of(condition, column->column);
    sm_type type = named->field.type;
    sm_domain domain = sm_domain_of(type);
    const char *remedy = "";
    if (domain == SM_DOMAIN_NONE)
        remedy = "; it can only be tested with IS NULL";
    else if (other->at == column->at)
        remedy = "; only a boolean column is a test in itself";
    else if (other->kind == SM_TERM_COLUMN)
        remedy = ", whose type is another";
    else if (domain == SM_DOMAIN_BYTES)
        remedy = "; put the value in single quotes, or read the column as numbers with --column-type";
    else if (domain == SM_DOMAIN_NUMBER && other->kind == SM_TERM_TEXT)
        remedy = "; to compare text, give it that type with --column-type";
    else if (domain != SM_DOMAIN_NUMBER)
        remedy =
            domain == SM_DOMAIN_CLOCK ? "; write '14:30:00'" : "; write '2024-01-31' or '2024-01-31 14:30'";
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "--where, at character %zu: the %s column \"%s\" cannot be compared with \"%s\"%s",
                   sm_character_at(condition, other->at), sm_type_name(type), SM_EXCERPT(named->name),
                   SM_EXCERPT(other->text), remedy);
}

static sm_scalar parse_as(sm_field field, sm_span text)
{
    uint8_t value[sizeof(int64_t)];
    if (!sm_value_parse(&field, text, value))
        return (sm_scalar){ .kind = SM_SCALAR_NULL };
    return sm_scalar_load(&field, sm_domain_of(field.type), (sm_span){ value, sizeof value });
}

/* Nanoseconds reach only from 1677 to 2262. With no zone, it is on the column's own clock. */
static sm_scalar parse_moment(sm_span text, bool may_have_zone)
{
    sm_scalar value = { .kind = SM_SCALAR_NULL };
    for (int zone = 0; zone <= may_have_zone; zone++)
        for (uint8_t scale = 6; scale <= 9 && value.kind == SM_SCALAR_NULL; scale += 3)
            value = parse_as((sm_field){ .type = SM_TYPE_TIMESTAMP, .scale = scale, .is_utc = zone }, text);
    return value;
}

static sm_scalar parse_number(sm_type type, sm_span text)
{
    sm_scalar value = sm_scalar_number(text);
    if (type == SM_TYPE_BOOL && value.kind == SM_SCALAR_NULL)
        return parse_as((sm_field){ .type = SM_TYPE_BOOL }, text);
    /* So that `width = 0.1` finds the floats that are shown as 0.1. */
    if (type == SM_TYPE_FLOAT && value.kind == SM_SCALAR_REAL && fabs(value.real) < 0x1p127)
        value.real = (double)(float)value.real;
    return value;
}

/* Null if the literal is no value of the domain. */
static sm_scalar parse_literal(const sm_field *field, sm_domain domain, const sm_term *literal)
{
    if (domain == SM_DOMAIN_NUMBER)
        return parse_number(literal->kind == SM_TERM_BOOLEAN ? SM_TYPE_BOOL : field->type, literal->text);
    if (literal->kind != SM_TERM_TEXT || domain == SM_DOMAIN_NONE)
        return (sm_scalar){ .kind = SM_SCALAR_NULL };
    if (domain == SM_DOMAIN_MOMENT)
        return parse_moment(literal->text, field->is_utc);
    if (domain == SM_DOMAIN_CLOCK)
        return parse_as((sm_field){ .type = SM_TYPE_TIME, .scale = 9 }, literal->text);
    return (sm_scalar){ .kind = SM_SCALAR_BYTES, .bytes = literal->text };
}

static const sm_field *field_of(const sm_condition *condition, const sm_term *term)
{
    static const sm_field literals[] = { [SM_TERM_BOOLEAN] = { .type = SM_TYPE_BOOL },
                                         [SM_TERM_NUMBER] = { .type = SM_TYPE_DOUBLE },
                                         [SM_TERM_TEXT] = { .type = SM_TYPE_TEXT } };
    return term->kind == SM_TERM_COLUMN ? &sm_column_of(condition, term->column)->field
                                        : &literals[term->kind];
}

static sm_domain domain_beside(const sm_field *field, const sm_field *other)
{
    bool is_numeric = field->role == SM_ROLE_TAG && field->type == SM_TYPE_TEXT &&
                      sm_domain_of(other->type) == SM_DOMAIN_NUMBER;
    return is_numeric ? SM_DOMAIN_NUMBER : sm_domain_of(field->type);
}

static int order_literals(const void *a, const void *b)
{
    return (int)sm_scalar_order(&((const sm_term *)a)->value, &((const sm_term *)b)->value) - SM_EQUAL;
}

/* Null unless the literal is a date or a time that can be read in only one way. Digits alone may be any code.
 */
static sm_scalar read_written_moment(const sm_term *literal, sm_domain domain, bool *has_zone,
                                     bool *is_ambiguous)
{
    sm_scalar none = { .kind = SM_SCALAR_NULL };
    if (literal->kind != SM_TERM_TEXT || sm_scalar_number(literal->text).kind != SM_SCALAR_NULL)
        return none;
    bool zones[2];
    sm_scalar a = sm_scalar_moment(literal->text, domain, SM_SHOWS_DAY_FIRST, &zones[0]);
    sm_scalar b = sm_scalar_moment(literal->text, domain, SM_SHOWS_MONTH_FIRST, &zones[1]);
    *has_zone |= zones[a.kind == SM_SCALAR_NULL];
    if (a.kind == SM_SCALAR_NULL || b.kind == SM_SCALAR_NULL)
        return a.kind == SM_SCALAR_NULL ? b : a;
    *is_ambiguous = sm_scalar_order(&a, &b) != SM_EQUAL;
    return *is_ambiguous ? none : a;
}

/* Text is compared with dates or times as such. Leaves the step's domain alone if the literals are not all
 * that. */
static sm_status bind_moments(const sm_condition *condition, sm_step *step, sm_term *terms, sm_error *error)
{
    for (sm_domain domain = SM_DOMAIN_MOMENT; domain <= SM_DOMAIN_CLOCK; domain++) {
        bool is_ambiguous = false, are_all = step->has_zone = false;
        for (size_t i = 1; i < step->term_count && (are_all || i == 1); i++) {
            terms[i].value = read_written_moment(&terms[i], domain, &step->has_zone, &is_ambiguous);
            are_all = terms[i].value.kind != SM_SCALAR_NULL;
        }
        if (is_ambiguous && sm_step_is_ordering(step))
            return sm_fail(error, SM_ERROR_USAGE, NULL,
                           "--where, at character %zu: \"%s\" can have the day or the month first; write it "
                           "as '2024-01-31', and see --column-type",
                           sm_character_at(condition, terms[1].at), SM_EXCERPT(terms[1].text));
        if (are_all) {
            step->domain = domain;
            qsort(terms + 1, step->term_count - 1, sizeof *terms, order_literals);
            break;
        }
    }
    return SM_OK;
}

static sm_status bind_literals(sm_condition *condition, sm_step *step, sm_term *terms, sm_error *error)
{
    const sm_field *field = field_of(condition, &terms[0]);
    for (size_t i = 0; i < step->term_count; i++) {
        if (terms[i].kind == SM_TERM_COLUMN)
            continue;
        terms[i].value = parse_literal(field, step->domain, &terms[i]);
        bool is_misplaced = terms[i].kind == SM_TERM_BOOLEAN && field->type != SM_TYPE_BOOL;
        if (terms[i].value.kind != SM_SCALAR_NULL && !is_misplaced)
            continue;
        if (field->is_guessed && terms[i].kind == SM_TERM_TEXT) {
            step->domain = SM_DOMAIN_NONE;
            (void)fail_mismatch(condition, &terms[0], &terms[i], &condition->mismatch);
            return SM_OK;
        }
        if (terms[0].kind == SM_TERM_COLUMN)
            return fail_mismatch(condition, &terms[0], &terms[i], error);
        return sm_fail(
            error, SM_ERROR_USAGE, NULL,
            "--where, at character %zu: this names no column; single quotes are for text, and double "
            "quotes for names",
            sm_character_at(condition, SM_MIN(terms[0].at, terms[1].at)));
    }
    qsort(terms + 1, step->term_count - 1, sizeof *terms, order_literals);
    return SM_OK;
}

/* A step that is left with no domain compares with a null, or a column of nulls, and is never true. */
static sm_status bind_comparison(sm_condition *condition, sm_step *step, sm_error *error)
{
    sm_term *terms = sm_terms_of(condition, step);
    const sm_field *left = field_of(condition, &terms[0]), *right = field_of(condition, &terms[1]);
    if (left->type == SM_TYPE_UNKNOWN || right->type == SM_TYPE_UNKNOWN)
        return SM_OK;
    step->domain = domain_beside(left, right);
    if (terms[0].kind == SM_TERM_COLUMN && left->type == SM_TYPE_TEXT && terms[1].kind == SM_TERM_TEXT) {
        SM_TRY(bind_moments(condition, step, terms, error));
        if (step->domain != SM_DOMAIN_BYTES)
            return SM_OK;
    }
    if (terms[1].kind != SM_TERM_COLUMN)
        return bind_literals(condition, step, terms, error);
    if (step->domain == SM_DOMAIN_NONE || step->domain != domain_beside(right, left))
        return fail_mismatch(condition, &terms[0], &terms[1], error);
    return SM_OK;
}

sm_status sm_condition_bind(sm_condition *condition, sm_error *error)
{
    size_t count;
    sm_step *steps = sm_steps_of(condition, &count);
    for (size_t i = 0; i < count; i++) {
        const sm_term *terms = sm_terms_of(condition, &steps[i]);
        if (steps[i].kind == SM_STEP_COMPARE || steps[i].kind == SM_STEP_IN)
            SM_TRY(bind_comparison(condition, &steps[i], error));
        if (steps[i].kind != SM_STEP_LIKE)
            continue;
        sm_type type = field_of(condition, terms)->type;
        steps[i].domain = sm_domain_of(type);
        if (type != SM_TYPE_UNKNOWN && steps[i].domain == SM_DOMAIN_NONE)
            return fail_mismatch(condition, &terms[0], &terms[1], error);
    }
    return SM_OK;
}

sm_status sm_condition_conclude(const sm_condition *condition, sm_error *error)
{
    if (!condition || condition->mismatch.status == SM_OK)
        return SM_OK;
    *error = condition->mismatch;
    return (sm_status)error->status;
}
