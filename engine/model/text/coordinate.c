#include "model/text/coordinate.h"

#include <math.h>

#include "base/number.h"
#include "model/text/given.h"
#include "model/text/spelling.h"

#define EITHER_MARK (SM_MARK_POINT | SM_MARK_COMMA)

bool sm_stands_for_none(sm_span text)
{
    static const char *const words[] = { "NA",     "N/A",  "#N/A", "<NA>", "NULL", "<Null>",
                                         "(null)", "None", "NaN",  "\\N",  "-" };
    for (size_t i = 0; i < SM_COUNT(words); i++)
        if (sm_span_is(text, words[i]))
            return true;
    return false;
}

/* ---- Degrees, minutes and seconds ---- */

/* Takes the first of the comma-separated `marks` that starts the text, and any blanks after it. */
static bool take_mark(sm_span *text, const char *marks)
{
    sm_span taken;
    for (sm_span mark; sm_list_next(&marks, &mark);)
        if (text->size >= mark.size && sm_span_equal_any_case((sm_span){ text->data, mark.size }, mark)) {
            sm_span_take(text, mark.size, 1, &taken);
            *text = sm_span_trim(*text);
            return true;
        }
    return false;
}

static uint8_t take_hemisphere(sm_span *text)
{
    uint8_t letter = text->size ? text->data[0] & (uint8_t)~0x20 : 0;
    return take_mark(text, "N,S,E,W") ? letter : 0;
}

/* Adds up the parts, of which only the last may have a fraction. */
static bool take_angle(sm_span *text, double *degrees)
{
    static const char *const marks[] = { "\u00B0,\u00BA,\u02DA,deg,d", "\u2032,\u2019,\u00B4,',m",
                                         "\"\",\",'',\u2033,\u201D,\u2019\u2019,\u2032\u2032" };
    double sum = 0, per_degree = 1;
    bool goes_on = true, has_letters = false;
    for (size_t part = 0; goes_on && part < SM_COUNT(marks); part++) {
        sm_span number = { text->data, 0 };
        uint8_t point = 0;
        for (uint8_t byte;
             number.size < text->size && (byte = text->data[number.size]) && strchr("0123456789.,", byte);
             number.size++)
            point = byte < '0' ? byte : point;
        double value;
        if (!number.size || sm_parse_double(number, point == ',' ? ',' : '.', &value) != number.size ||
            (part && value >= 60))
            return false;
        sum = sum * 60 + value;
        per_degree *= part ? 60 : 1;
        sm_span_take(text, number.size, 1, &number);
        *text = sm_span_trim(*text);
        has_letters |= part == 1 && text->size && text->data[0] == 'm'; /* Then an s is not south. */
        if (part == 2 && has_letters && text->size && text->data[0] == 's')
            take_mark(text, "s");
        else if (!take_mark(text, marks[part]) && text->size > 1 && part < 2)
            take_mark(text, ":,-");
        goes_on = !point && text->size && (unsigned)text->data[0] - '0' < 10;
    }
    *degrees = sum / per_degree;
    return *degrees <= 360;
}

/* `letter` is the hemisphere's, or 0. */
static bool read_angle(sm_span text, double *degrees, uint8_t *letter)
{
    bool has_dashes = memchr(text.data + 1, '-', text.size - 1);
    *letter = take_hemisphere(&text);
    bool is_negative = take_mark(&text, "-,\u2212");
    if (!is_negative)
        take_mark(&text, "+");
    if (!take_angle(&text, degrees))
        return false;
    *letter = *letter ? *letter : take_hemisphere(&text);
    bool is_behind = *letter == 'S' || *letter == 'W';
    *degrees = is_negative || is_behind ? -*degrees : *degrees;
    /* With no letter, 10-12 is more likely a range or a date. */
    return !text.size && (*letter ? is_behind || !is_negative : !has_dashes);
}

/* ---- Numbers ---- */

/* What the text comes to with a point and with a comma for its decimal mark. */
typedef struct {
    unsigned fits; /* The marks under which it is a number. */
    double with_point, with_comma;
    bool is_grouped; /* Under every such mark. */
} readings;

static readings read_both_ways(sm_span text)
{
    readings read = { .is_grouped = true };
    for (unsigned mark = SM_MARK_POINT; mark <= SM_MARK_COMMA; mark++) {
        sm_spelling spelling = { .point = mark == SM_MARK_POINT ? '.' : ',',
                                 .grouped = true,
                                 .lenient = true };
        sm_spelled value = sm_spelled_read(&spelling, text);
        double *to = mark == SM_MARK_POINT ? &read.with_point : &read.with_comma;
        if (sm_spelled_store(&spelling, &value, SM_TYPE_DOUBLE, (uint8_t *)to)) {
            read.fits |= mark;
            read.is_grouped &= (value.marks & SM_MARK_GROUPED) != 0;
        }
    }
    return read;
}

bool sm_coordinate_looks_like(sm_span text)
{
    return read_both_ways(text).fits || read_angle(text, &(double){ 0 }, &(uint8_t){ 0 });
}

unsigned sm_coordinate_mark(sm_span text)
{
    unsigned fits = read_both_ways(text).fits;
    return fits == EITHER_MARK ? 0 : fits;
}

/* For text such as 512,300. `shown` is the mark that the other coordinate allows. Gives 0 if in doubt. */
static uint8_t choose_point(const sm_coordinate_rule *rule, size_t axis, sm_span text, unsigned shown)
{
    uint8_t own = memchr(text.data, ',', text.size) ? ',' : '.', known = rule->points[axis];
    uint8_t partner = 0;
    if (shown == SM_MARK_POINT)
        partner = '.';
    else if (shown == SM_MARK_COMMA)
        partner = ',';
    if (rule->is_in_degrees && (rule->is_geographic || !known))
        return own;
    if (known)
        return partner && partner != known && rule->points[!axis] == known ? 0 : known;
    if (partner)
        return partner;
    return own == '.' && !rule->doubts_points ? own : 0;
}

static sm_status read_as_angle(size_t axis, sm_span text, double *value, sm_error *error)
{
    uint8_t letter;
    if (!read_angle(text, value, &letter))
        return sm_fail(
            error, SM_ERROR_DATA, NULL,
            "the coordinate \"%s\" is not a number, nor an angle such as 8\u00B030'15\"W; if it stands "
            "for none, see --null",
            SM_EXCERPT(text));
    if (letter && (letter == 'N' || letter == 'S') != axis)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "%s is \"%s\", a %s, so the columns may be swapped; see --x-column and --y-column",
                       axis ? "y" : "x", SM_EXCERPT(text), axis ? "longitude" : "latitude");
    return SM_OK;
}

static sm_status read_with_care(const sm_coordinate_rule *rule, const sm_span texts[2], double values[2],
                                sm_error *error)
{
    const readings both[] = { read_both_ways(texts[0]), read_both_ways(texts[1]) };
    for (size_t axis = 0; axis < 2; axis++) {
        const readings *read = &both[axis];
        values[axis] = read->fits & SM_MARK_POINT ? read->with_point : read->with_comma;
        if (!read->fits) {
            SM_TRY(read_as_angle(axis, texts[axis], &values[axis], error));
        } else if (read->is_grouped && rule->is_geographic) {
            return sm_fail(
                error, SM_ERROR_DATA, NULL,
                "the coordinate \"%s\" has thousands, but the CRS is in degrees; a spreadsheet may "
                "have misread its decimal mark",
                SM_EXCERPT(texts[axis]));
        } else if (read->fits == EITHER_MARK && fabs(read->with_point - read->with_comma) > 0) {
            uint8_t point = choose_point(rule, axis, texts[axis], both[!axis].fits);
            if (!point)
                return sm_fail(
                    error, SM_ERROR_DATA, NULL,
                    "the coordinate \"%s\" is ambiguous: its mark can start a fraction or separate "
                    "thousands; " SM_WHICH_MARK,
                    SM_EXCERPT(texts[axis]));
            values[axis] = point == '.' ? read->with_point : read->with_comma;
        }
    }
    return SM_OK;
}

sm_status sm_coordinates_read(const sm_coordinate_rule *rule, const sm_span texts[2], double values[2],
                              sm_error *error)
{
    for (size_t axis = 0; axis < 2; axis++)
        if (!rule->points[axis] ||
            sm_parse_double(texts[axis], (char)rule->points[axis], &values[axis]) != texts[axis].size)
            return read_with_care(rule, texts, values, error);
    return SM_OK;
}
