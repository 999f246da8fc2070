/* The one rule by which a point's x and y are read from text. */
#ifndef SM_MODEL_TEXT_COORDINATE_H
#define SM_MODEL_TEXT_COORDINATE_H

#include "base/error.h"

/* What is known of a table's coordinates beforehand. It may be zeroed. */
typedef struct {
    uint8_t points[2];  /* The decimal mark of x and of y. */
    bool is_in_degrees; /* So a lone mark is a decimal one. */
    bool is_geographic; /* The CRS says so, and not only the columns' names. */
    bool doubts_points; /* Else "1.234" is taken for a fraction. */
} sm_coordinate_rule;

/* Whether it is a word for no value, such as NA. All text here is trimmed and not empty. */
bool sm_stands_for_none(sm_span text);

bool sm_coordinate_looks_like(sm_span text);

/* SM_MARK_POINT or SM_MARK_COMMA if only that can be the text's decimal mark; else 0. */
unsigned sm_coordinate_mark(sm_span text);

/* SM_ERROR_DATA names a fault. */
sm_status sm_coordinates_read(const sm_coordinate_rule *rule, const sm_span texts[2], double values[2],
                              sm_error *error);

#endif
