/* Lists the shifts between two datums, as PROJ would. */
#ifndef SM_RUN_TRANSFORM_BUILTIN_SHIFT_LIST_H
#define SM_RUN_TRANSFORM_BUILTIN_SHIFT_LIST_H

#include "model/crs/definition.h"
#include "run/transform/builtin/shift.h"

typedef struct {
    /* The request. */
    const sm_crs_component *source, *target;
    sm_box area;                /* Shifts that do not meet it are left out. */
    const char *transformation; /* If not NULL, only the shift with this code is listed. */

    /* The findings. */
    sm_buffer shifts; /* Of sm_shift, in PROJ's order, with those that cannot run. Give it a budget. */
    bool is_one_datum;
    sm_shift main; /* That with the largest area, wherever it lies. It has no name if there is none. */
} sm_shift_list;

/* Within one datum there is one null shift with no name. Otherwise the last is a ballpark one, unless another
 * covers the whole area. */
sm_status sm_shift_list_find(sm_shift_list *list, sm_error *error);

static inline sm_shift *sm_shift_list_begin(const sm_shift_list *list)
{
    return (sm_shift *)(void *)list->shifts.data;
}

static inline size_t sm_shift_list_count(const sm_shift_list *list)
{
    return list->shifts.size / sizeof(sm_shift);
}

/* Whether the main shift is a null one. */
static inline bool sm_shift_list_takes_datums_as_equal(const sm_shift_list *list)
{
    return list->main.name[0] && sm_shift_is_null(&list->main);
}

/* False if an earlier shift, which can run, is preferred all over this one's area. One that cannot run must
 * be more accurate to count. */
bool sm_shift_may_be_chosen(const sm_shift_list *list, const sm_shift *shift);

#endif
