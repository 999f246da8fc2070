#include "run/transform/builtin/shift.h"

#include <stdio.h>

#include "base/json.h"
#include "model/crs/name.h"
#include "run/transform/areas.h"

#define ARC_SECOND (M_PI / 648000)

/* False, and changes nothing, if the array is missing. */
static bool read_numbers(sm_span array, double *numbers, size_t most)
{
    size_t count = 0;
    for (sm_span item; count < most && sm_json_next(&array, NULL, &item);)
        count += sm_json_number(item, &numbers[count]);
    return count > 0;
}

sm_box sm_read_area(sm_span json)
{
    double sides[4];
    if (!read_numbers(json, sides, 4))
        return SM_WHOLE_WORLD;
    return (sm_box){ .xmin = sides[0], .ymin = sides[1], .xmax = sides[2], .ymax = sides[3] };
}

static bool has_flag(sm_span object, const char *key)
{
    return sm_json_get(object, key).size > 0;
}

static sm_ellipsoid read_ellipsoid(sm_span json)
{
    double figure[2] = { 0 };
    read_numbers(json, figure, 2);
    return (sm_ellipsoid){ .semi_major = figure[0], .flattening = figure[1] != 0 ? 1 / figure[1] : 0 };
}

/* As in PROJ, the way back takes the transpose of the rotation, which is not quite its inverse. */
static sm_shift_step read_helmert(sm_span json, bool is_reversed)
{
    double given[7] = { 0 }, pivot[3] = { 0 };
    read_numbers(sm_json_get(json, "helmert"), given, 7);
    read_numbers(sm_json_get(json, "pivot"), pivot, 3);
    double x = given[3] * ARC_SECOND, y = given[4] * ARC_SECOND, z = given[5] * ARC_SECOND;
    double scale = 1 + given[6] * 1e-6, rotation[9] = { 1, -z, y, z, 1, -x, -y, x, 1 };
    read_numbers(sm_json_get(json, "matrix"), rotation, 9);

    sm_shift_step step = { .from = read_ellipsoid(sm_json_get(json, is_reversed ? "to" : "from")),
                           .to = read_ellipsoid(sm_json_get(json, is_reversed ? "from" : "to")) };
    for (size_t i = 0; i < 3; i++) {
        double *row = step.matrix[i];
        row[3] = pivot[i] + (is_reversed ? 0 : given[i]);
        for (size_t j = 0; j < 3; j++) {
            row[j] = is_reversed ? rotation[3 * j + i] / scale : rotation[3 * i + j] * scale;
            row[3] -= row[j] * (pivot[j] + (is_reversed ? given[j] : 0));
        }
    }
    return step;
}

static sm_shift_step read_step(sm_span json, bool is_reversed)
{
    sm_shift_step step = { .is_offset = true };
    if (!read_numbers(sm_json_get(json, "offset"), step.offset, 2))
        return read_helmert(json, is_reversed);
    for (size_t i = 0; is_reversed && i < 2; i++)
        step.offset[i] = -step.offset[i];
    return step;
}

static bool moves_nothing(const sm_shift_step *step)
{
    if (step->is_offset)
        return step->offset[0] == 0 && step->offset[1] == 0;
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 4; j++)
            if (step->matrix[i][j] != (i == j ? 1 : 0))
                return false;
    /* The ellipsoids of GRS 1980 and WGS 84 differ by a tenth of a millimetre. */
    return step->from.semi_major == step->to.semi_major &&
           fabs(step->from.flattening - step->to.flattening) < 1e-10;
}

/* Two geocentric steps become one, which keeps the height that lies between them. */
static void add_step(sm_shift *shift, sm_shift_step step)
{
    if (moves_nothing(&step))
        return;
    if (shift->step_count && !step.is_offset && !shift->steps[shift->step_count - 1].is_offset) {
        const sm_shift_step first = shift->steps[--shift->step_count], second = step;
        step.from = first.from;
        for (size_t i = 0; i < 3; i++) {
            for (size_t j = 0; j < 4; j++) {
                step.matrix[i][j] = j == 3 ? second.matrix[i][3] : 0;
                for (size_t k = 0; k < 3; k++)
                    step.matrix[i][j] += second.matrix[i][k] * first.matrix[k][j];
            }
        }
    }
    if (shift->step_count < SM_COUNT(shift->steps))
        shift->steps[shift->step_count++] = step;
    else
        shift->is_lacking = true;
}

static void add_steps(sm_shift *shift, sm_span array, bool is_reversed)
{
    sm_span steps[4];
    size_t count = 0;
    while (count < SM_COUNT(steps) && sm_json_next(&array, NULL, &steps[count]))
        count++;
    for (size_t i = 0; i < count; i++) {
        sm_span step = steps[is_reversed ? count - 1 - i : i];
        add_step(shift, read_step(step, is_reversed != has_flag(step, "reversed")));
    }
}

/* The area is offshore if it is all that of an offshore leg. */
static void narrow_area(sm_shift *shift, sm_span json)
{
    sm_box area = sm_read_area(sm_json_get(json, "area"));
    if (sm_area_holds(shift->area, area)) {
        shift->is_offshore = has_flag(json, "offshore");
    } else if (!sm_area_holds(area, shift->area)) {
        shift->is_offshore = false;
        shift->has_unnamed_area = true;
    }
    shift->area = sm_area_intersection(shift->area, area);
}

static void add_leg(sm_shift *shift, sm_shift_leg leg)
{
    bool is_reversed = leg.is_backward != has_flag(leg.json, "reversed");
    sm_span name = sm_crs_unquoted(sm_json_get(leg.json, "name"));
    sm_span grid = sm_crs_unquoted(sm_json_get(leg.json, "grid"));
    size_t used = strlen(shift->name);
    (void)snprintf(shift->name + used, sizeof shift->name - used, "%s%s%.*s", used ? " + " : "",
                   is_reversed ? "Inverse of " : "", (int)name.size, (const char *)name.data);
    if (grid.size)
        (void)snprintf(shift->grid, sizeof shift->grid, "%.*s", (int)grid.size, (const char *)grid.data);
    double accuracy;
    bool is_known = shift->accuracy >= 0 && sm_json_number(sm_json_get(leg.json, "accuracy"), &accuracy);
    shift->accuracy = is_known ? shift->accuracy + accuracy : -1;
    shift->is_lacking |= has_flag(leg.json, "lacking");
    narrow_area(shift, leg.json);
    add_steps(shift, sm_json_get(leg.json, "steps"), is_reversed);
}

sm_shift sm_shift_join(const sm_shift_leg *legs, size_t count)
{
    sm_shift shift = { .area = SM_WHOLE_WORLD, .is_indirect = count > 1 };
    for (size_t i = 0; i < count; i++)
        add_leg(&shift, legs[i]);
    return shift;
}
