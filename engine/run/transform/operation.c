#include "run/transform/operation.h"

/* Whether `box` holds the place. Shrinks `cell` so that the answer is the same all over it. */
static bool holds(const sm_box *box, double x, double y, sm_box *cell)
{
    if (x < box->xmin) {
        cell->xmax = SM_MIN(cell->xmax, box->xmin);
    } else if (x > box->xmax) {
        cell->xmin = SM_MAX(cell->xmin, box->xmax);
    } else if (y < box->ymin) {
        cell->ymax = SM_MIN(cell->ymax, box->ymin);
    } else if (y > box->ymax) {
        cell->ymin = SM_MAX(cell->ymin, box->ymax);
    } else {
        *cell = (sm_box){ .xmin = SM_MAX(cell->xmin, box->xmin),
                          .ymin = SM_MAX(cell->ymin, box->ymin),
                          .xmax = SM_MIN(cell->xmax, box->xmax),
                          .ymax = SM_MIN(cell->ymax, box->ymax) };
        return true;
    }
    return false;
}

static bool is_better(const sm_operation *operation, double size, const sm_operation *best, double best_size)
{
    if (operation->is_offshore)
        return false;
    if (operation->accuracy == best->accuracy)
        return size < best_size && (best->has_unnamed_area || !operation->has_unnamed_area);
    return operation->accuracy >= 0 && operation->accuracy < best->accuracy;
}

sm_operation *sm_fallback_operation(sm_operation *operations, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!operations[i].needs_grid && !operations[i].is_excluded)
            return &operations[i];
    return NULL;
}

sm_operation *sm_choose_operation(sm_operation *operations, size_t count, double x, double y, sm_box *cell)
{
    sm_operation *best = NULL;
    double best_size = 0;
    *cell = SM_EVERYWHERE;
    for (sm_operation *operation = operations; operation < operations + count; operation++) {
        for (size_t i = 0; i < operation->area_count && !operation->is_excluded; i++) {
            const sm_area *area = &operation->areas[i];
            if (holds(&area->box, x, y, cell) &&
                (!best || is_better(operation, area->size, best, best_size))) {
                best = operation;
                best_size = area->size;
            }
        }
    }
    return best ? best : sm_fallback_operation(operations, count);
}
