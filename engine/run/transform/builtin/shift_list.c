#include "run/transform/builtin/shift_list.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/number.h"
#include "model/crs/table.h"
#include "run/transform/areas.h"

#define WGS84 "EPSG:4326"

typedef struct {
    char code[SM_CRS_CODE_SIZE]; /* As the table has it; empty for another. */
    sm_buffer entry;             /* Its shifts, as JSON. */
} datum;

static bool is_wgs84(const datum *known)
{
    return strcmp(known->code, WGS84) == 0;
}

static void load_entry(datum *known)
{
    if (known->code[0] && !is_wgs84(known))
        sm_crs_table_find("shifts:", sm_span_of(known->code), &known->entry);
}

/* A TOWGS84 takes the place of all that the table knows. */
static void load_datum(const sm_crs_datum *given, datum *known)
{
    if (!given->has_shift || is_wgs84(known)) {
        load_entry(known);
        return;
    }
    sm_buffer *entry = &known->entry;
    known->code[0] = 0;
    sm_buffer_text(entry, "[{\"to\":\"" WGS84 "\",\"name\":\"TOWGS84\",\"steps\":[{\"from\":[");
    sm_buffer_double(entry, given->semi_major);
    sm_buffer_byte(entry, ',');
    sm_buffer_double(entry, given->inverse_flattening);
    sm_buffer_text(entry, "],\"to\":[6378137,298.257223563],\"helmert\":");
    for (size_t i = 0; i < SM_COUNT(given->to_wgs84); i++) {
        sm_buffer_byte(entry, i ? ',' : '[');
        sm_buffer_double(entry, given->to_wgs84[i]);
    }
    sm_buffer_text(entry, "]}]}]");
}

static bool is_one_datum(const sm_shift_list *list, const datum *from, const datum *to)
{
    const sm_crs_datum *a = &list->source->datum, *b = &list->target->datum;
    for (size_t i = 0; a->has_shift && b->has_shift && i < SM_COUNT(a->to_wgs84); i++)
        if (!sm_crs_same_unit(a->to_wgs84[i], b->to_wgs84[i]))
            return false;
    return from->code[0] ? strcmp(from->code, to->code) == 0 : sm_crs_same_datum(a, b);
}

/* Whether `option` is the code that `json` has, as "EPSG:1173", "epsg::1173", "1173" or a URN. */
static bool is_named(sm_span json, const char *option)
{
    const char *colon = strrchr(option, ':');
    sm_span code = sm_json_get(json, "code");
    return code.size && sm_crs_names_agree(code, sm_span_of(colon ? colon : option)) &&
           (!colon || sm_crs_name_holds(sm_span_of(option), "epsg"));
}

/* Steps through an entry. `to` is the code of the datum to lead to, or NULL for any. */
static bool next_leg(const sm_shift_list *list, sm_span *rest, const char *to, sm_span *json)
{
    while (sm_json_next(rest, NULL, json)) {
        bool is_wanted = list->transformation ? is_named(*json, list->transformation)
                                              : !sm_json_get(*json, "only_if_named").size;
        if (is_wanted && (!to || sm_json_is(sm_json_get(*json, "to"), to)))
            return true;
    }
    return false;
}

/* The legs between two datums, one of which may be WGS 84. */
typedef struct {
    sm_span rest;
    const char *to;
    sm_shift_leg leg;
} leg_iterator;

static leg_iterator legs_between(const datum *from, const datum *to)
{
    bool is_backward = is_wgs84(from);
    return (leg_iterator){ .rest = sm_buffer_span(is_backward ? &to->entry : &from->entry),
                           .to = is_backward ? from->code : to->code,
                           .leg.is_backward = is_backward };
}

static void add_shift(sm_shift_list *list, const sm_shift_leg *legs, size_t count)
{
    sm_shift shift = sm_shift_join(legs, count);
    bool yields_to_main = shift.is_indirect && list->main.name[0] && !list->main.is_indirect;
    if (!yields_to_main && sm_area_size(shift.area) > sm_area_size(list->main.area))
        list->main = shift;
    shift.overlap = sm_area_size(sm_area_intersection(shift.area, list->area));
    /* Time-dependent legs are not worth a detour. */
    if ((shift.overlap > 0 || list->transformation) && !(shift.is_indirect && shift.is_lacking))
        sm_buffer_append(&list->shifts, &shift, sizeof shift);
}

static bool needs_detour(const sm_shift_list *list)
{
    for (size_t i = 0; i < sm_shift_list_count(list); i++)
        if (!sm_shift_list_begin(list)[i].grid[0])
            return false;
    return !list->transformation;
}

/* Goes on to `end` from where `json` leads. With `is_backward` the whole way is taken in reverse. */
static void add_detours(sm_shift_list *list, sm_span json, const datum *end, bool is_backward)
{
    datum middle = { .entry = sm_buffer_on(list->shifts.budget) };
    sm_span code = sm_crs_unquoted(sm_json_get(json, "to"));
    (void)snprintf(middle.code, sizeof middle.code, "%.*s", (int)code.size, (const char *)code.data);
    load_entry(&middle);
    for (leg_iterator each = legs_between(&middle, end);
         next_leg(list, &each.rest, each.to, &each.leg.json);) {
        sm_shift_leg legs[2];
        legs[is_backward] = (sm_shift_leg){ .json = json, .is_backward = is_backward };
        legs[!is_backward] =
            (sm_shift_leg){ .json = each.leg.json, .is_backward = each.leg.is_backward != is_backward };
        add_shift(list, legs, 2);
    }
    list->shifts.failed |= middle.entry.failed;
    sm_buffer_free(&middle.entry);
}

/* Direct shifts if there are any, with the detour that supersedes them. Otherwise those through WGS 84, and
 * last those through any other datum. */
static void add_shifts(sm_shift_list *list, const datum *from, const datum *to)
{
    char via[SM_CRS_CODE_SIZE] = "";
    for (leg_iterator each = legs_between(from, to); next_leg(list, &each.rest, each.to, &each.leg.json);) {
        add_shift(list, &each.leg, 1);
        sm_span code = sm_json_get(each.leg.json, "via");
        if (code.size && !list->transformation)
            sm_printable(sm_crs_unquoted(code), via, sizeof via);
    }
    bool is_backward = is_wgs84(from);
    const datum *start = is_backward ? to : from, *end = is_backward ? from : to;
    for (sm_span rest = sm_buffer_span(&start->entry), json; via[0] && next_leg(list, &rest, via, &json);)
        add_detours(list, json, end, is_backward);
    const char *const middles[] = { WGS84, NULL };
    for (size_t i = 0; i < SM_COUNT(middles) && needs_detour(list); i++) {
        for (sm_span rest = sm_buffer_span(&start->entry), json; next_leg(list, &rest, middles[i], &json);)
            if (middles[i] || !sm_json_is(sm_json_get(json, "to"), WGS84))
                add_detours(list, json, end, is_backward);
    }
}

/* The order decides only ties, and what is used outside every area. */
static int compare_shifts(const void *first, const void *second)
{
    const sm_shift *a = first, *b = second;
    if ((a->accuracy < 0) != (b->accuracy < 0))
        return a->accuracy < 0 ? 1 : -1;
    if (a->overlap != b->overlap)
        return a->overlap > b->overlap ? -1 : 1;
    if (a->accuracy != b->accuracy)
        return a->accuracy < b->accuracy ? -1 : 1;
    if (sm_shift_can_run(a) != sm_shift_can_run(b))
        return sm_shift_can_run(a) ? -1 : 1;
    if (a->step_count != b->step_count)
        return a->step_count < b->step_count ? -1 : 1;
    if (strlen(a->name) != strlen(b->name))
        return strlen(a->name) < strlen(b->name) ? -1 : 1;
    return strcmp(b->name, a->name); /* A higher number is a later version. */
}

/* It keeps longitude and latitude as they are, which is just what a null shift does. */
static void add_ballpark(sm_shift_list *list)
{
    for (size_t i = 0; i < sm_shift_list_count(list); i++) {
        const sm_shift *shift = &sm_shift_list_begin(list)[i];
        if (sm_shift_can_run(shift) && sm_area_holds(shift->area, list->area))
            return;
    }
    bool is_extended = sm_shift_list_takes_datums_as_equal(list);
    sm_shift last = { .accuracy = -1,
                      .area = SM_WHOLE_WORLD,
                      .is_indirect = is_extended && list->main.is_indirect,
                      .is_ballpark = !is_extended,
                      .is_extended = is_extended };
    if (is_extended)
        (void)snprintf(last.name, sizeof last.name, "%.200s, outside its area", list->main.name);
    else
        (void)snprintf(last.name, sizeof last.name, "Ballpark geographic offset from %s to %s",
                       SM_EXCERPT(list->source->base_name), SM_EXCERPT(list->target->base_name));
    sm_buffer_append(&list->shifts, &last, sizeof last);
}

static void list_between(sm_shift_list *list, datum *from, datum *to)
{
    list->is_one_datum = is_one_datum(list, from, to);
    if (list->is_one_datum) {
        sm_buffer_append(&list->shifts, &(sm_shift){ .area = SM_WHOLE_WORLD }, sizeof(sm_shift));
        return;
    }
    if (list->transformation) { /* It takes the place of any shift that a CRS carries. */
        load_entry(from);
        load_entry(to);
    } else {
        load_datum(&list->source->datum, from);
        load_datum(&list->target->datum, to);
    }
    if (from->entry.failed || to->entry.failed)
        return;
    add_shifts(list, from, to);
    if (list->shifts.size)
        qsort(list->shifts.data, sm_shift_list_count(list), sizeof(sm_shift), compare_shifts);
    if (!list->transformation)
        add_ballpark(list);
}

sm_status sm_shift_list_find(sm_shift_list *list, sm_error *error)
{
    datum from = { .entry = sm_buffer_on(list->shifts.budget) }, to = from;
    if (!sm_crs_find_datum(list->shifts.budget, &list->source->datum, from.code) ||
        !sm_crs_find_datum(list->shifts.budget, &list->target->datum, to.code))
        return sm_fail_memory(error);
    list_between(list, &from, &to);
    list->shifts.failed |= from.entry.failed || to.entry.failed;
    sm_buffer_free(&from.entry);
    sm_buffer_free(&to.entry);
    return sm_buffer_status(&list->shifts, error);
}

bool sm_shift_may_be_chosen(const sm_shift_list *list, const sm_shift *shift)
{
    for (const sm_shift *earlier = sm_shift_list_begin(list); earlier < shift; earlier++) {
        bool is_tied = shift->accuracy == earlier->accuracy;
        bool is_better = is_tied ? sm_shift_can_run(shift) && !sm_area_holds(shift->area, earlier->area)
                                 : shift->accuracy >= 0 && shift->accuracy < earlier->accuracy;
        bool is_usable = sm_shift_can_run(earlier) && !earlier->is_offshore;
        if (is_usable && sm_area_holds(earlier->area, shift->area) && !is_better)
            return false;
    }
    return true;
}
