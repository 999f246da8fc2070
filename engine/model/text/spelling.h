/* A cell's text as a typed value, but only where nothing that the text says is lost by it. */
#ifndef SM_MODEL_TEXT_SPELLING_H
#define SM_MODEL_TEXT_SPELLING_H

#include "model/schema.h"

/* How a column spells its values. A zeroed style reads only what can mean one thing. */
typedef struct {
    uint8_t point; /* The decimal mark. */
    bool grouped;  /* The other mark, a blank or an apostrophe may separate thousands. */
    enum { SM_NO_ORDER, SM_MONTH_FIRST, SM_DAY_FIRST } order;
    bool lenient; /* The user has given the type, so "007" and "+7" are numbers, and "1" is true. */
} sm_spelling;

/* Bits of sm_spelled.marks. */
enum {
    SM_MARK_POINT = 1,
    SM_MARK_COMMA = 2,
    SM_MARK_GROUPED = 4,
    SM_MARK_SPACED = 8,
    SM_MARK_BARE_E = 16 /* As in 12E3. */
};

typedef struct {
    sm_type type; /* Boolean, int64, double or date; else text. */
    unsigned marks;
    int64_t integer;
    double real;
} sm_spelled;

/* `text` is trimmed and not empty. */
sm_spelled sm_spelled_read(const sm_spelling *style, sm_span text);

/* Takes a currency's sign or code, and the blank beside it, off either end. */
sm_span sm_without_currency(sm_span text);

/* Stores `value` as `type`. False if that cannot hold it exactly. */
bool sm_spelled_store(const sm_spelling *style, const sm_spelled *value, sm_type type, uint8_t *to);

#endif
