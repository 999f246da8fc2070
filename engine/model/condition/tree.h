/* What the parts of a condition share. */
#ifndef SM_MODEL_CONDITION_TREE_H
#define SM_MODEL_CONDITION_TREE_H

#include "model/condition.h"
#include "model/condition/scalar.h"

typedef struct {
    sm_span name;
    size_t at; /* Its first place in the text. */
    sm_field field;
} sm_named_column;

typedef enum { SM_TERM_COLUMN, SM_TERM_NULL, SM_TERM_BOOLEAN, SM_TERM_NUMBER, SM_TERM_TEXT } sm_term_kind;

typedef struct {
    sm_term_kind kind;
    size_t at, column;
    sm_span text;    /* Without its quotes. */
    sm_scalar value; /* Of a literal, once bound. */
} sm_term;

typedef enum {
    SM_STEP_COMPARE, /* Two terms. The first is a column, unless neither is. */
    SM_STEP_IN,      /* A column and then literals, which binding sorts. */
    SM_STEP_LIKE,    /* A column and a pattern. */
    SM_STEP_IS_NULL, /* One term. */
    SM_STEP_AND,
    SM_STEP_OR,
    SM_STEP_NOT
} sm_step_kind;

typedef struct {
    sm_step_kind kind;
    size_t first_term, term_count;
    unsigned orders;  /* The sm_order bits for which a comparison is true. */
    sm_domain domain; /* What its columns' values are read as. */
    bool ignores_case;
    bool has_zone;  /* A time that text is compared with names its zone. */
    uint8_t escape; /* Of a pattern, or 0. */
} sm_step;

struct sm_condition {
    sm_span text;
    sm_buffer unquoted; /* Names and texts. It never grows, as spans point into it. */
    sm_buffer columns, terms;
    sm_buffer steps;   /* In postfix order. */
    sm_error mismatch; /* Of a text literal with a guessed type. It stands unless another pass widens that. */
};

static inline sm_named_column *sm_column_of(const sm_condition *condition, size_t column)
{
    return (sm_named_column *)(void *)condition->columns.data + column;
}

static inline sm_term *sm_terms_of(const sm_condition *condition, const sm_step *step)
{
    return (sm_term *)(void *)condition->terms.data + step->first_term;
}

/* Whether the step asks which value comes first, and not only whether they are equal. */
static inline bool sm_step_is_ordering(const sm_step *step)
{
    return step->kind == SM_STEP_COMPARE && !(step->orders & SM_LESS) != !(step->orders & SM_GREATER);
}

static inline sm_step *sm_steps_of(const sm_condition *condition, size_t *count)
{
    *count = condition->steps.size / sizeof(sm_step);
    return (sm_step *)(void *)condition->steps.data;
}

/* The number, from 1, of the character at byte `at`. */
static inline size_t sm_character_at(const sm_condition *condition, size_t at)
{
    size_t number = 1;
    for (size_t i = 0; i < at; i++)
        number += (condition->text.data[i] & 0xC0) != 0x80;
    return number;
}

#endif
