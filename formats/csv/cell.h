/* A cell's text as a typed value, but only where nothing that the text says is lost by it. */
#ifndef SM_CSV_CELL_H
#define SM_CSV_CELL_H

#include "model/schema.h"

/* How a column spells its values. A zeroed style reads only what can mean one thing. */
typedef struct {
    uint8_t point; /* The decimal mark. */
    bool grouped;  /* The other mark, a blank or an apostrophe may separate thousands. */
    enum { SM_CSV_NO_ORDER, SM_CSV_MONTH_FIRST, SM_CSV_DAY_FIRST } order;
    bool lenient; /* The user has given the type, so "007" and "+7" are numbers, and "1" is true. */
} sm_csv_style;

/* Bits of sm_csv_value.marks. */
enum { SM_CSV_POINT = 1, SM_CSV_COMMA = 2, SM_CSV_GROUPED = 4, SM_CSV_SPACED = 8 };

typedef struct {
    sm_type type; /* Boolean, int64, double or date; else text. */
    unsigned marks;
    int64_t integer;
    double real;
} sm_csv_value;

/* `text` is trimmed and not empty. */
sm_csv_value sm_csv_read(const sm_csv_style *style, sm_span text);

/* Stores `value` as `type`. False if that cannot hold it exactly. */
bool sm_csv_store(const sm_csv_style *style, const sm_csv_value *value, sm_type type, uint8_t *to);

#endif
