#include "model/text/given.h"

#include "base/date.h"
#include "base/number.h"
#include "model/text/spelling.h"
#include "model/value.h"

#define LONGEST_VALUE 80

/* ---- Dates and times ---- */

static bool is_digit(uint8_t byte)
{
    return (unsigned)byte - '0' < 10;
}

/* Takes the first of the comma-separated `words` that starts the text, and the blanks around it. */
static bool take_word(sm_span *text, const char *words)
{
    sm_span rest = sm_span_trim(*text);
    for (sm_span word; sm_list_next(&words, &word);)
        if (rest.size >= word.size && sm_span_equal_any_case((sm_span){ rest.data, word.size }, word)) {
            *text = sm_span_trim((sm_span){ rest.data + word.size, rest.size - word.size });
            return true;
        }
    return false;
}

static bool read_day(unsigned order, sm_span text, int32_t *days)
{
    int64_t digits;
    if (text.size == 8 && is_digit(text.data[0]) && sm_parse_int64(text, &digits) == text.size)
        return sm_days_from_date((int)(digits / 10000), (int)(digits / 100 % 100), (int)(digits % 100), days);
    sm_spelling style = { .lenient = true };
    if (order)
        style.order = order == SM_SHOWS_DAY_FIRST ? SM_DAY_FIRST : SM_MONTH_FIRST;
    sm_spelled day = text.size ? sm_spelled_read(&style, text) : (sm_spelled){ 0 };
    *days = (int32_t)day.integer;
    return day.type == SM_TYPE_DATE;
}

/* The clock starts with the hour before the first colon. It is empty if there is none. */
static void split_moment(sm_span text, sm_span *day, sm_span *clock)
{
    const uint8_t *colon = memchr(text.data, ':', text.size);
    size_t start = colon ? (size_t)(colon - text.data) : text.size;
    for (int i = 0; colon && i < 2 && start && is_digit(text.data[start - 1]); i++)
        start--;
    *clock = (sm_span){ text.data + start, text.size - start };
    *day = (sm_span){ text.data, start };
    while (colon && day->size && memchr(" ,T", day->data[day->size - 1], 3))
        day->size--;
    if (colon && day->size == start && start) /* Nothing parts them. */
        *day = text;
}

/* Writes "3:15 PM UTC" as "15:15Z". */
static bool write_iso_clock(sm_span clock, char iso[LONGEST_VALUE])
{
    int64_t hour;
    size_t start = sm_parse_int64(clock, &hour), end = start;
    if (!start || start > 2 || clock.size > LONGEST_VALUE - 4)
        return false;
    while (end < clock.size &&
           (is_digit(clock.data[end]) || clock.data[end] == ':' || clock.data[end] == '.'))
        end++;
    sm_span zone = { clock.data + end, clock.size - end };
    take_word(&zone, "\u202F,\u00A0");
    bool is_morning = take_word(&zone, "AM,a.m."), is_afternoon = !is_morning && take_word(&zone, "PM,p.m.");
    if ((is_morning || is_afternoon) && (hour < 1 || hour > 12))
        return false;
    if (is_morning || is_afternoon)
        hour = hour % 12 + (is_afternoon ? 12 : 0);
    zone = sm_span_trim(zone);
    if (take_word(&zone, "UTC,GMT") && !zone.size)
        zone = sm_span_of("Z");
    if (zone.size > 4 && sm_span_is((sm_span){ zone.data + zone.size - 4, 4 }, " UTC")) /* As Go writes it. */
        zone.size -= 4;
    size_t size = 0;
    iso[size++] = (char)('0' + hour / 10);
    iso[size++] = (char)('0' + hour % 10);
    memcpy(iso + size, clock.data + start, end - start);
    size += end - start;
    memcpy(iso + size, zone.data, zone.size);
    iso[size + zone.size] = 0;
    return !memchr(clock.data, 0, clock.size);
}

bool sm_moment_parse(const sm_field *field, unsigned order, sm_span text, uint8_t *value)
{
    static const char epoch[] = "1970-01-01T";
    if (sm_value_parse(field, text, value))
        return true;
    char iso[sizeof epoch + LONGEST_VALUE] = "1970-01-01T00:00", *iso_clock = iso + strlen(epoch);
    sm_span day, clock;
    split_moment(text, &day, &clock);
    if (clock.size && !write_iso_clock(clock, iso_clock))
        return false;
    if (field->type == SM_TYPE_TIME)
        return !day.size && sm_value_parse(field, sm_span_of(iso_clock), value);
    int32_t days;
    uint8_t since_midnight[sizeof(int64_t)];
    sm_field moment = { .type = SM_TYPE_TIMESTAMP, .scale = field->scale, .is_utc = field->is_utc };
    if (!read_day(order, day, &days) || !sm_value_parse(&moment, sm_span_of(iso), since_midnight))
        return false;
    int64_t ticks = (int64_t)days * SM_SECONDS_PER_DAY;
    if (field->type == SM_TYPE_DATE) { /* Portals give every date the time of midnight. */
        sm_store_i32(value, days);
        return !sm_load_i64(since_midnight);
    }
    bool fits = true;
    for (unsigned i = 0; i < field->scale; i++)
        fits &= !__builtin_mul_overflow(ticks, 10, &ticks);
    fits &= !__builtin_add_overflow(ticks, sm_load_i64(since_midnight), &ticks);
    sm_store_i64(value, ticks);
    return fits;
}

unsigned sm_given_date_order(const sm_options *options)
{
    static const unsigned orders[] = {
        [SM_DATE_ORDER_DMY] = SM_SHOWS_DAY_FIRST, [SM_DATE_ORDER_MDY] = SM_SHOWS_MONTH_FIRST
    };
    return options->date_order < SM_COUNT(orders) ? orders[options->date_order] : 0;
}

/* The orders in which it is a date; or 0 if it is none, or the order makes no difference. */
static unsigned orders_of(sm_span text)
{
    sm_span day, clock;
    int32_t day_first, month_first;
    split_moment(text, &day, &clock);
    unsigned orders = (read_day(SM_SHOWS_DAY_FIRST, day, &day_first) ? SM_SHOWS_DAY_FIRST : 0u) |
                      (read_day(SM_SHOWS_MONTH_FIRST, day, &month_first) ? SM_SHOWS_MONTH_FIRST : 0u);
    return orders == SM_SHOWS_ORDER && day_first == month_first ? 0 : orders;
}

/* ---- Numbers ---- */

/* Writes an amount as a plain number, for sm_value_parse. Accountants put a debt in brackets. */
static bool write_plain_number(unsigned mark, sm_span text, uint8_t room[LONGEST_VALUE], sm_span *plain)
{
    bool is_bracketed = text.size > 2 && text.data[0] == '(' && text.data[text.size - 1] == ')';
    if (is_bracketed)
        text = (sm_span){ text.data + 1, text.size - 2 };
    bool has_minus = !is_bracketed && take_word(&text, "-,\u2212");
    text = sm_without_currency(text);
    has_minus = has_minus || (!is_bracketed && take_word(&text, "-,\u2212"));
    sm_spelling style = { .point = mark == SM_SHOWS_COMMA ? ',' : '.', .grouped = true, .lenient = true };
    if (!text.size || text.size >= LONGEST_VALUE || (!is_digit(text.data[0]) && text.data[0] != style.point))
        return false;
    sm_type type = sm_spelled_read(&style, text).type;
    size_t size = 0;
    if (is_bracketed || has_minus)
        room[size++] = '-';
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == style.point)
            room[size++] = '.';
        else if (is_digit(text.data[i]) || memchr("eE+-", text.data[i], 4))
            room[size++] = text.data[i];
    *plain = (sm_span){ room, size };
    return type == SM_TYPE_INT64 || type == SM_TYPE_DOUBLE;
}

/* Likewise the decimal marks. Where both fit, a dollar or a pound sign in front goes with a point. */
static unsigned marks_of(sm_span text)
{
    uint8_t room[LONGEST_VALUE];
    sm_span plain;
    if (!memchr(text.data, '.', text.size) && !memchr(text.data, ',', text.size))
        return 0;
    unsigned marks = (write_plain_number(SM_SHOWS_POINT, text, room, &plain) ? SM_SHOWS_POINT : 0u) |
                     (write_plain_number(SM_SHOWS_COMMA, text, room, &plain) ? SM_SHOWS_COMMA : 0u);
    take_word(&text, "(,-");
    return marks == SM_SHOWS_MARK && take_word(&text, "$,\u00A3") ? SM_SHOWS_POINT : marks;
}

unsigned sm_text_shows(sm_span text)
{
    unsigned orders = orders_of(text), marks = marks_of(text);
    return (orders == SM_SHOWS_ORDER ? 0 : orders) | (marks == SM_SHOWS_MARK ? 0 : marks);
}

/* ---- Values that widen to text ---- */

static bool parse_declared(sm_field *field, sm_span text, uint8_t *value)
{
    const sm_spelling style = { .lenient = true };
    sm_spelled spelled;
    int64_t integer;
    double real;
    switch (field->type) {
    case SM_TYPE_BOOL:
        spelled = sm_spelled_read(&style, text);
        return sm_spelled_store(&style, &spelled, SM_TYPE_BOOL, value);
    case SM_TYPE_DATE:
    case SM_TYPE_TIME:
    case SM_TYPE_TIMESTAMP:
        return sm_moment_parse(field, 0, text, value);
    case SM_TYPE_DECIMAL:
    case SM_TYPE_FLOAT:
        if (sm_value_parse(field, text, value))
            return true;
        break;
    default:
        break;
    }
    if (sm_parse_int64(text, &integer) == text.size) {
        field->type = SM_TYPE_INT64;
        sm_store_i64(value, integer);
        return true;
    }
    if (sm_parse_lossless(text, '.', &real) != text.size)
        return false;
    field->type = SM_TYPE_DOUBLE;
    sm_store_f64(value, real);
    return true;
}

void sm_text_respell(const sm_field *declared, sm_span text, sm_buffer *into)
{
    uint8_t value[16];
    sm_field field = *declared;
    bool is_padded = text.size > 1 && text.data[0] == '0' && is_digit(text.data[1]);
    bool is_code =
        field.pinned && is_padded && field.type <= SM_TYPE_DOUBLE; /* Text is asked for to keep its zeros. */
    if (text.size && !is_code && parse_declared(&field, text, value))
        sm_value_format_mixed(&field, (sm_span){ value, sm_type_width(field.type) }, into);
    else
        sm_buffer_append(into, text.data, text.size);
}

/* ---- Columns ---- */

typedef struct {
    sm_batch *batch;
    size_t row;
    const sm_field *field;
    sm_span text;
    uint8_t *to;
    bool is_stored;
} cell;

static sm_status store_in_order(cell *c, unsigned order, sm_error *error)
{
    sm_field zoned = *c->field;
    zoned.is_utc = true;
    c->is_stored = sm_moment_parse(c->field, order, c->text, c->to);
    if (c->is_stored)
        return SM_OK;
    if (zoned.type == SM_TYPE_TIMESTAMP && !c->field->is_utc &&
        sm_moment_parse(&zoned, order, c->text, c->to))
        return sm_batch_want_zone(c->batch, c->row, c->field, error);
    return sm_batch_misfit(c->batch, c->row, c->field, SM_TYPE_TEXT, c->text, error);
}

static sm_status store_moment(cell *c, sm_error *error)
{
    const sm_field *field = c->field;
    if ((c->is_stored = sm_value_parse(field, c->text, c->to)))
        return SM_OK;
    unsigned shown = field->shown & SM_SHOWS_ORDER, given = sm_given_date_order(&c->batch->job->options);
    unsigned orders = shown && shown != SM_SHOWS_ORDER ? 0 : orders_of(c->text);
    if (!orders)
        return store_in_order(c, shown == SM_SHOWS_MONTH_FIRST ? shown : SM_SHOWS_DAY_FIRST, error);
    bool is_settled = shown || field->shown & SM_SHOWS_NO_MORE;
    if (is_settled && !given) { /* The row is not bad, so it is never skipped. */
        if (c->batch->fates[c->row] != SM_ROW_KEPT)
            return SM_OK;
        sm_error_set(error, SM_ERROR_DATA, NULL,
                     "column \"%s\" holds \"%s\", and %s; pass --date-order dmy or --date-order mdy",
                     SM_EXCERPT(sm_span_of(field->name)), SM_EXCERPT(c->text),
                     shown ? "has both the day first and the month first"
                           : "no value shows whether the day or the month comes first");
        sm_batch_locate(c->batch, c->row, error);
        return SM_ERROR_DATA;
    }
    if (!is_settled && orders != SM_SHOWS_ORDER)
        SM_TRY(sm_batch_note_spelling(c->batch, c->row, field, orders, error));
    if (is_settled || orders & given)
        return store_in_order(c, given, error);
    SM_TRY(sm_batch_want_spelling(c->batch, c->row, field, c->text,
                                  "pass --date-order dmy or --date-order mdy", error));
    return store_in_order(c, orders == SM_SHOWS_MONTH_FIRST ? orders : SM_SHOWS_DAY_FIRST, error);
}

static sm_status store_with_mark(cell *c, unsigned mark, sm_error *error)
{
    uint8_t room[LONGEST_VALUE];
    sm_span plain;
    c->is_stored =
        (mark == SM_SHOWS_POINT && sm_value_parse(c->field, c->text, c->to)) ||
        (write_plain_number(mark, c->text, room, &plain) && sm_value_parse(c->field, plain, c->to));
    if (!c->is_stored && mark == SM_SHOWS_COMMA && !memchr(c->text.data, '.', c->text.size))
        c->is_stored = sm_value_parse(c->field, c->text, c->to); /* Such as NaN. */
    c->batch->counts.repairs[SM_REPAIR_DECIMAL_COMMA] +=
        c->is_stored && mark == SM_SHOWS_COMMA && memchr(c->text.data, ',', c->text.size);
    return c->is_stored ? SM_OK : sm_batch_misfit(c->batch, c->row, c->field, SM_TYPE_TEXT, c->text, error);
}

static sm_status store_number(cell *c, sm_error *error)
{
    const sm_field *field = c->field;
    unsigned shown = field->shown & SM_SHOWS_MARK;
    if (shown && shown != SM_SHOWS_MARK)
        return store_with_mark(c, shown, error);
    unsigned marks = marks_of(c->text);
    bool is_settled = shown || field->shown & SM_SHOWS_NO_MORE;
    bool has_comma = memchr(c->text.data, ',', c->text.size);
    bool is_bare = !has_comma && sm_parse_double(c->text, '.', &(double){ 0 }) == c->text.size;
    if (marks && marks != SM_SHOWS_MARK && !is_settled)
        SM_TRY(sm_batch_note_spelling(c->batch, c->row, field, marks, error));
    /* Until a value shows otherwise, the mark is a point. */
    if (!marks || marks == SM_SHOWS_POINT || (is_bare && !shown))
        return store_with_mark(c, SM_SHOWS_POINT, error);
    if (marks == SM_SHOWS_MARK && (field->type == SM_TYPE_INT32 || field->type == SM_TYPE_INT64))
        return store_with_mark(c, has_comma ? SM_SHOWS_POINT : SM_SHOWS_COMMA, error);
    if (marks == SM_SHOWS_MARK && field->shown & SM_SHOWS_FRACTIONS)
        return store_with_mark(c, has_comma ? SM_SHOWS_COMMA : SM_SHOWS_POINT, error);
    const char *remedy = marks == SM_SHOWS_MARK ? "it " SM_AMBIGUOUS_MARK : "leave the column as text";
    if (!is_settled)
        return sm_batch_want_spelling(c->batch, c->row, field, c->text, remedy, error);
    if (marks == SM_SHOWS_COMMA)
        return store_with_mark(c, marks, error);
    if (c->batch->fates[c->row] != SM_ROW_KEPT)
        return SM_OK;
    /* The row is not bad, so it is never skipped. */
    sm_error_set(error, SM_ERROR_DATA, NULL, "\"%s\" in column \"%s\" " SM_AMBIGUOUS_MARK,
                 SM_EXCERPT(c->text), SM_EXCERPT(sm_span_of(field->name)));
    sm_batch_locate(c->batch, c->row, error);
    return SM_ERROR_DATA;
}

sm_status sm_batch_parse_given(sm_batch *batch, size_t row, const sm_field *field, sm_span text,
                               sm_column *into, sm_error *error)
{
    assert(field->pinned && into->width);
    cell c = {
        .batch = batch, .row = row, .field = field, .text = text, .to = into->values + row * into->width
    };
    sm_status status;
    if (field->type == SM_TYPE_BOOL) {
        const sm_spelling style = { .lenient = true };
        sm_spelled value = sm_spelled_read(&style, text);
        c.is_stored = sm_spelled_store(&style, &value, field->type, c.to);
        status = c.is_stored ? SM_OK : sm_batch_misfit(batch, row, field, SM_TYPE_TEXT, text, error);
    } else if (field->type >= SM_TYPE_DATE && field->type <= SM_TYPE_TIMESTAMP) {
        status = store_moment(&c, error);
    } else {
        status = store_number(&c, error);
    }
    into->valid[row] = c.is_stored;
    return status;
}
