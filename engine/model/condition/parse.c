/* A condition's text into steps, by recursive descent. */
#include <stdio.h>

#include "base/number.h"
#include "model/condition/tree.h"

typedef struct {
    sm_condition *condition;
    size_t at, depth;
    sm_error *error;
} parser;

static sm_span rest_of(const parser *p)
{
    return (sm_span){ p->condition->text.data + p->at, p->condition->text.size - p->at };
}

static void advance(parser *p, size_t size)
{
    const uint8_t *text = p->condition->text.data; /* It ends with a NUL. */
    for (p->at += size; text[p->at] && strchr(" \t\r\n", text[p->at]);)
        p->at++;
}

static sm_status fail(const parser *p, const char *cause)
{
    if (!rest_of(p).size)
        return sm_fail(p->error, SM_ERROR_USAGE, NULL, "--where, at its end (character %zu): %s",
                       sm_character_at(p->condition, p->at), cause);
    return sm_fail(p->error, SM_ERROR_USAGE, NULL, "--where, at character %zu (%s): %s",
                   sm_character_at(p->condition, p->at), SM_EXCERPT(rest_of(p)), cause);
}

/* Points are for a struct's members, and colons for tags such as addr:street. */
static bool is_in_word(uint8_t byte)
{
    return (byte | 0x20u) - 'a' < 26 || byte - (unsigned)'0' < 10 || byte >= 0x80 || byte == '_' ||
           byte == '.' || byte == ':';
}

static sm_span next_word(const parser *p)
{
    sm_span word = { rest_of(p).data, 0 };
    while (is_in_word(word.data[word.size]))
        word.size++;
    return word;
}

/* Takes a keyword in any letter case, or a sign. */
static bool accept(parser *p, const char *token)
{
    sm_span next = { rest_of(p).data, SM_MIN(rest_of(p).size, strlen(token)) };
    if (!sm_span_is(is_in_word((uint8_t)*token) ? next_word(p) : next, token))
        return false;
    advance(p, strlen(token));
    return true;
}

/* A doubled quote stands for one. */
static sm_status take_quoted(parser *p, sm_span *text)
{
    sm_buffer *unquoted = &p->condition->unquoted;
    const uint8_t *from = rest_of(p).data;
    size_t start = unquoted->size, size = 1;
    for (; from[size] != *from || from[++size] == *from; size++) {
        if (!from[size])
            return fail(p, "this quote is never closed");
        sm_buffer_byte(unquoted, from[size]);
    }
    *text = (sm_span){ unquoted->data + start, unquoted->size - start };
    advance(p, size);
    return SM_OK;
}

static sm_status name_column(parser *p, sm_term *term)
{
    sm_condition *condition = p->condition;
    size_t count = sm_condition_column_count(condition);
    term->kind = SM_TERM_COLUMN;
    while (term->column < count && !sm_span_equal(sm_column_of(condition, term->column)->name, term->text))
        term->column++;
    if (term->column == SM_MAX_FIELDS)
        return fail(p, "it names more columns than a table can have");
    sm_named_column column = { .name = term->text, .at = term->at };
    if (term->column == count)
        sm_buffer_append(&condition->columns, &column, sizeof column);
    return sm_buffer_status(&condition->columns, p->error);
}

static bool is_among(sm_span word, const char *const *keywords)
{
    while (*keywords && !sm_span_is(word, *keywords))
        keywords++;
    return *keywords;
}

static sm_status parse_word(parser *p, sm_term *term)
{
    static const char *const keywords[] = {
        "and", "or", "not", "in", "is", "like", "ilike", "between", NULL
    };
    static const char *const types[] = { "date", "time", "timestamp", NULL };
    sm_span word = term->text = next_word(p);
    if (!word.size || is_among(word, keywords))
        return fail(p, "expected a column or a value");
    advance(p, word.size);
    if (*rest_of(p).data == '(') {
        p->at = term->at;
        return fail(p, "there are no functions; ILIKE compares text in any letter case");
    }
    if (*rest_of(p).data == '\'' && is_among(word, types)) {
        term->kind = SM_TERM_TEXT;
        return take_quoted(p, &term->text);
    }
    if (sm_span_is(word, "null"))
        term->kind = SM_TERM_NULL;
    else if (sm_span_is(word, "true") || sm_span_is(word, "false"))
        term->kind = SM_TERM_BOOLEAN;
    else
        return name_column(p, term);
    return SM_OK;
}

static sm_status parse_term(parser *p, sm_term *term)
{
    sm_span rest = rest_of(p);
    *term = (sm_term){ .kind = SM_TERM_TEXT, .at = p->at };
    if (*rest.data == '\'')
        return take_quoted(p, &term->text);
    if (*rest.data == '"' || *rest.data == '`') {
        SM_TRY(take_quoted(p, &term->text));
        return name_column(p, term);
    }
    double unused;
    size_t size = sm_parse_double(rest, '.', &unused);
    if (!size || is_in_word(rest.data[size])) /* A name may start with a digit. */
        return parse_word(p, term);
    term->kind = SM_TERM_NUMBER;
    term->text = (sm_span){ rest.data, size };
    advance(p, size);
    return SM_OK;
}

/* The step's terms are the next that are added. */
static sm_step begin_step(const parser *p, sm_step_kind kind)
{
    return (sm_step){ .kind = kind, .first_term = p->condition->terms.size / sizeof(sm_term) };
}

static void add_term(parser *p, sm_step *step, const sm_term *term)
{
    sm_buffer_append(&p->condition->terms, term, sizeof *term);
    step->term_count++;
}

static void add_step(parser *p, sm_step step)
{
    sm_buffer_append(&p->condition->steps, &step, sizeof step);
}

static void add_comparison(parser *p, const sm_term *left, unsigned orders, const sm_term *right)
{
    sm_step step = begin_step(p, SM_STEP_COMPARE);
    bool swaps = left->kind != SM_TERM_COLUMN;
    bool is_one_sided = !(orders & SM_LESS) != !(orders & SM_GREATER);
    step.orders = swaps && is_one_sided ? orders ^ (SM_LESS | SM_GREATER) : orders;
    add_term(p, &step, swaps ? right : left);
    add_term(p, &step, swaps ? left : right);
    add_step(p, step);
}

static sm_status parse_between(parser *p, const sm_term *left)
{
    sm_term bound;
    SM_TRY(parse_term(p, &bound));
    add_comparison(p, left, SM_GREATER | SM_EQUAL, &bound);
    if (!accept(p, "and"))
        return fail(p, "expected the AND of BETWEEN");
    SM_TRY(parse_term(p, &bound));
    add_comparison(p, left, SM_LESS | SM_EQUAL, &bound);
    add_step(p, begin_step(p, SM_STEP_AND));
    return SM_OK;
}

/* Literals make one step, which searches them by halves. Any other item is a comparison of its own. */
static sm_status parse_in(parser *p, const sm_term *left)
{
    if (!accept(p, "("))
        return fail(p, "expected ( and a list of values");
    size_t tests = 0;
    sm_step literals = { 0 };
    for (bool goes_on = true; goes_on;) {
        sm_term item;
        SM_TRY(parse_term(p, &item));
        goes_on = accept(p, ",");
        bool is_searched =
            left->kind == SM_TERM_COLUMN && item.kind != SM_TERM_COLUMN && item.kind != SM_TERM_NULL;
        if (is_searched && !literals.term_count) {
            literals = begin_step(p, SM_STEP_IN);
            add_term(p, &literals, left);
        }
        if (is_searched)
            add_term(p, &literals, &item);
        if (literals.term_count && (!is_searched || !goes_on)) {
            add_step(p, literals);
            literals.term_count = 0;
            if (tests++)
                add_step(p, begin_step(p, SM_STEP_OR));
        }
        if (!is_searched) {
            add_comparison(p, left, SM_EQUAL, &item);
            if (tests++)
                add_step(p, begin_step(p, SM_STEP_OR));
        }
    }
    return accept(p, ")") ? SM_OK : fail(p, "expected a comma or )");
}

static sm_status parse_like(parser *p, const sm_term *left, bool ignores_case)
{
    sm_step step = begin_step(p, SM_STEP_LIKE);
    sm_term pattern = { .kind = SM_TERM_TEXT, .at = p->at };
    if (left->kind != SM_TERM_COLUMN || *rest_of(p).data != '\'')
        return fail(p, "LIKE goes between a column and a pattern in single quotes, as in name LIKE 'A%'");
    SM_TRY(take_quoted(p, &pattern.text));
    if (accept(p, "escape")) {
        size_t at = p->at;
        sm_span escape = { 0 };
        if (*rest_of(p).data == '\'')
            SM_TRY(take_quoted(p, &escape));
        if (escape.size != 1) {
            p->at = at;
            return fail(p, "ESCAPE takes one ASCII character in single quotes");
        }
        step.escape = *escape.data;
    }
    step.ignores_case = ignores_case;
    add_term(p, &step, left);
    add_term(p, &step, &pattern);
    add_step(p, step);
    return SM_OK;
}

static unsigned accept_comparison(parser *p)
{
    static const struct {
        const char *sign;
        unsigned orders;
    } signs[] = {
        { "<=", SM_LESS | SM_EQUAL },
        { ">=", SM_GREATER | SM_EQUAL },
        { "<>", SM_LESS | SM_GREATER },
        { "!=", SM_LESS | SM_GREATER },
        { "==", SM_EQUAL },
        { "=", SM_EQUAL },
        { "<", SM_LESS },
        { ">", SM_GREATER },
    };
    for (size_t i = 0; i < SM_COUNT(signs); i++)
        if (accept(p, signs[i].sign))
            return signs[i].orders;
    return 0;
}

static bool is_at_end_of_test(const parser *p)
{
    return !rest_of(p).size || *rest_of(p).data == ')' || sm_span_is(next_word(p), "and") ||
           sm_span_is(next_word(p), "or");
}

static sm_status parse_test(parser *p)
{
    sm_term left, right;
    SM_TRY(parse_term(p, &left));
    unsigned orders = accept_comparison(p);
    if (orders) {
        SM_TRY(parse_term(p, &right));
        add_comparison(p, &left, orders, &right);
        return SM_OK;
    }
    if (is_at_end_of_test(p)) { /* A boolean column is a test in itself. */
        right = (sm_term){ .kind = SM_TERM_BOOLEAN, .at = left.at, .text = sm_span_of("TRUE") };
        add_comparison(p, &left, SM_EQUAL, &right);
        return SM_OK;
    }
    bool is = accept(p, "is"), is_negated = accept(p, "not"), ignores_case = false;
    if (is) {
        if (!accept(p, "null"))
            return fail(p, "expected NULL");
        sm_step step = begin_step(p, SM_STEP_IS_NULL);
        add_term(p, &step, &left);
        add_step(p, step);
    } else if (accept(p, "between")) {
        SM_TRY(parse_between(p, &left));
    } else if (accept(p, "in")) {
        SM_TRY(parse_in(p, &left));
    } else if (accept(p, "like") || (ignores_case = accept(p, "ilike"))) {
        SM_TRY(parse_like(p, &left, ignores_case));
    } else {
        return fail(p,
                    "expected =, <>, <, >, IN, BETWEEN, LIKE or IS; there is no arithmetic, and a name with "
                    "blanks or signs goes in double quotes");
    }
    if (is_negated)
        add_step(p, begin_step(p, SM_STEP_NOT));
    return SM_OK;
}

static sm_status parse_chain(parser *p, sm_step_kind kind);

static sm_status parse_factor(parser *p)
{
    bool is_negated = accept(p, "not");
    if (!is_negated && !accept(p, "("))
        return parse_test(p);
    if (++p->depth > SM_CONDITION_MAX_DEPTH)
        return fail(p, "parentheses and NOTs are nested more than 64 deep");
    SM_TRY(is_negated ? parse_factor(p) : parse_chain(p, SM_STEP_OR));
    p->depth--;
    if (is_negated)
        add_step(p, begin_step(p, SM_STEP_NOT));
    return is_negated || accept(p, ")") ? SM_OK : fail(p, "expected AND, OR or )");
}

/* A chain of ORs is made of chains of ANDs. */
static sm_status parse_chain(parser *p, sm_step_kind kind)
{
    for (bool is_first = true; is_first || accept(p, kind == SM_STEP_OR ? "or" : "and"); is_first = false) {
        SM_TRY(kind == SM_STEP_OR ? parse_chain(p, SM_STEP_AND) : parse_factor(p));
        if (!is_first)
            add_step(p, begin_step(p, kind));
    }
    return SM_OK;
}

sm_status sm_condition_parse(sm_budget *budget, const char *text, sm_condition **parsed, sm_error *error)
{
    sm_condition *condition = *parsed = sm_alloc(budget, sizeof *condition);
    if (!condition)
        return sm_fail_memory(error);
    condition->text = sm_span_of(text);
    condition->unquoted = condition->columns = condition->terms = condition->steps = sm_buffer_on(budget);
    if (!sm_buffer_reserve(&condition->unquoted, condition->text.size))
        return sm_fail_memory(error);
    parser p = { .condition = condition, .error = error };
    advance(&p, 0);
    SM_TRY(parse_chain(&p, SM_STEP_OR));
    if (rest_of(&p).size)
        return fail(&p, "expected AND, OR or the end");
    SM_TRY(sm_buffer_status(&condition->terms, error));
    return sm_buffer_status(&condition->steps, error);
}

void sm_condition_free(sm_condition *condition)
{
    if (!condition)
        return;
    sm_buffer_free(&condition->unquoted);
    sm_buffer_free(&condition->columns);
    sm_buffer_free(&condition->terms);
    sm_buffer_free(&condition->steps);
    sm_free(condition->steps.budget, condition);
}

size_t sm_condition_column_count(const sm_condition *condition)
{
    return condition ? condition->columns.size / sizeof(sm_named_column) : 0;
}

sm_span sm_condition_column_name(const sm_condition *condition, size_t column)
{
    return sm_column_of(condition, column)->name;
}

const char *sm_condition_locate(const sm_condition *condition, size_t column, char *into, size_t size)
{
    size_t at = sm_column_of(condition, column)->at;
    bool may_mean_text = condition->text.data[at] == '"';
    snprintf(into, size, "--where, at character %zu%s,", sm_character_at(condition, at),
             may_mean_text ? " (text goes in single quotes)" : "");
    return into;
}
