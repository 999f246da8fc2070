/* One shift between datums, made from the table's description of it. model/crs/table.h has the form of that.
 */
#ifndef SM_RUN_TRANSFORM_BUILTIN_SHIFT_H
#define SM_RUN_TRANSFORM_BUILTIN_SHIFT_H

#include "run/transform/builtin/kernels.h"

typedef struct {
    char name[320];
    char grid[96];   /* One that it needs, or empty. */
    bool is_lacking; /* It has another method that is not built in, such as one that depends on the epoch. */
    double accuracy; /* In metres; negative if it is not known. */
    sm_box area;
    bool is_offshore, has_unnamed_area;
    bool is_indirect; /* It goes through a third datum. */
    bool is_ballpark, is_extended;
    double overlap; /* The size of its area where that meets the job's. */
    size_t step_count;
    sm_shift_step steps[3];
} sm_shift;

static inline bool sm_shift_can_run(const sm_shift *shift)
{
    return !shift->grid[0] && !shift->is_lacking;
}

static inline bool sm_shift_is_null(const sm_shift *shift)
{
    return sm_shift_can_run(shift) && !shift->step_count;
}

/* A shift as the table has it, to be taken from the datum whose entry it is in, or else back to that. */
typedef struct {
    sm_span json;
    bool is_backward;
} sm_shift_leg;

/* Of one leg, or of two in turn. */
sm_shift sm_shift_join(const sm_shift_leg *legs, size_t count);

/* Reads an area as the table has it. Empty text is the whole world. */
sm_box sm_read_area(sm_span json);

#endif
