/* The ways in which a column that the reader does not fill gets its values. */
#ifndef SM_RUN_BIND_FILL_H
#define SM_RUN_BIND_FILL_H

#include "run/bind/bind.h"

typedef struct {
    enum {
        SM_FILL_CAST,     /* From `from`. */
        SM_FILL_PARSE,    /* From the text of `from`, as --column-type says. */
        SM_FILL_RESPELL,  /* From the text of `from`, spelled as any other value of the `declared` type is. */
        SM_FILL_EITHER,   /* From `from` or `other`, whichever has a value. */
        SM_FILL_CONSTANT, /* With the field's `detail`, or else with nulls. */
        SM_FILL_ROW_ID,
        SM_FILL_MAP /* With the entries of `from`, unless that is SM_NO_COLUMN, and the gathered columns. */
    } how;
    size_t from, other;
    sm_field declared; /* Only a type, and whether the column is pinned. */
} sm_fill;

#endif
