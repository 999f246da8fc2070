#include "shapefile/cell.h"

#include <float.h>
#include <math.h>

#include "base/date.h"
#include "base/number.h"
#include "base/scan.h"

sm_span sm_dbf_strip(sm_span cell)
{
    while (cell.size && (cell.data[0] == ' ' || !cell.data[0]))
        cell = (sm_span){ cell.data + 1, cell.size - 1 };
    return sm_scan_trim(cell);
}

static bool consists_of(sm_span text, const char *characters)
{
    for (size_t i = 0; i < text.size; i++)
        if (!strchr(characters, text.data[i]))
            return false;
    return true;
}

bool sm_dbf_means_null(sm_dbf_storage storage, sm_span text)
{
    if (!text.size)
        return true;
    if (storage == SM_DBF_NUMBER)
        return consists_of(text, "*.,");
    if (storage == SM_DBF_DATE)
        return consists_of(text, "0*/-. ");
    return storage == SM_DBF_LOGICAL && consists_of(text, "?*");
}

static bool is_one_of(sm_span text, const char *list)
{
    for (sm_span word; sm_list_next(&list, &word);) {
        size_t i = 0;
        while (word.size == text.size && i < text.size &&
               word.data[i] == (text.data[i] | (text.data[i] >= 'A' ? 0x20 : 0)))
            i++;
        if (i == text.size)
            return true;
    }
    return false;
}

static bool parse_logical(sm_span text, uint8_t *value)
{
    *value = is_one_of(text, "t,y,1,true,yes");
    return *value || is_one_of(text, "f,n,0,false,no");
}

/* What C libraries print for doubles that are not numbers. Microsoft's pads its words with zeros. */
static bool parse_special(sm_span text, double *value)
{
    bool negative = text.data[0] == '-';
    if (negative || text.data[0] == '+')
        text = (sm_span){ text.data + 1, text.size - 1 };
    while (text.size > 3 && text.data[2] == '#' && text.data[text.size - 1] == '0')
        text.size--;
    if (!text.size)
        return false;
    *value = negative ? -INFINITY : INFINITY;
    if (is_one_of(text, "inf,infinity,1.#inf"))
        return true;
    *value = NAN;
    return is_one_of(text, "nan,nan(ind),1.#ind,1.#qnan,1.#snan");
}

static bool parse_real(const sm_dbf_field *stored, sm_span text, double *value, sm_dbf_parsed *parsed)
{
    if (sm_parse_double(text, '.', value) == text.size)
        return true;
    const uint8_t *comma = memchr(text.data, ',', text.size);
    if (!comma)
        return parse_special(text, value);
    /* Where no decimals are declared, the comma of "1,234" may as well separate thousands. */
    if (!stored->decimals && text.data + text.size - comma == 4)
        return false;
    return parsed->had_comma = sm_parse_double(text, ',', value) == text.size;
}

/* Whether `text` is a whole number, written out in more digits than a double keeps. */
static bool outruns_double(sm_span text, double value)
{
    size_t sign = text.data[0] == '-' || text.data[0] == '+';
    if (fabs(value) < 0x1p53 || !consists_of((sm_span){ text.data + sign, text.size - sign }, "0123456789"))
        return false;
    int64_t exact;
    if (sm_parse_int64(text, &exact) == text.size)
        return value >= 0x1p63 || (int64_t)value != exact;
    while (text.data[text.size - 1] == '0')
        text.size--;
    return text.size - sign > DBL_DIG;
}

static bool parse_integer(const sm_dbf_field *stored, sm_span text, int64_t *value, sm_dbf_parsed *parsed)
{
    size_t size = sm_parse_int64(text, value);
    if (size == text.size || (size && text.data[size] == '.' &&
                              consists_of((sm_span){ text.data + size + 1, text.size - size - 1 }, "0")))
        return true;
    double real;
    if (!parse_real(stored, text, &real, parsed) || outruns_double(text, real))
        return false;
    parsed->needed = SM_TYPE_DOUBLE;
    *value = fabs(real) < 0x1p53 ? (int64_t)real : 0;
    return (double)*value == real;
}

bool sm_dbf_date_of(int64_t digits, int32_t *days)
{
    if (digits < 0 || digits > 99999999)
        return false;
    int number = (int)digits;
    return sm_days_from_date(number / 10000, number / 100 % 100, number % 100, days);
}

static bool parse_date(const sm_dbf_field *stored, sm_span text, int32_t *days)
{
    /* Only in a field declared as a date is the last known to be dBase's own American order. */
    static const char *const patterns[] = { "YYYYMMDD",   "YYYY-MM-DD", "YYYY/MM/DD",
                                            "YYYY.MM.DD", "DD.MM.YYYY", "MM/DD/YYYY" };
    for (size_t p = 0; p < SM_COUNT(patterns) - (stored->storage != SM_DBF_DATE); p++) {
        const char *pattern = patterns[p];
        int year = 0, month = 0, day = 0;
        bool matches = strlen(pattern) == text.size;
        for (size_t i = 0; matches && i < text.size; i++) {
            int *part = NULL;
            if (pattern[i] == 'Y')
                part = &year;
            else if (pattern[i] == 'M')
                part = &month;
            else if (pattern[i] == 'D')
                part = &day;
            int byte = text.data[i];
            if (part && byte == ' ' && !*part && pattern[i + 1] == pattern[i])
                continue; /* Some writers pad a month or a day with a blank. */
            matches = part ? byte >= '0' && byte <= '9' : byte == pattern[i];
            if (part)
                *part = *part * 10 + (byte - '0');
        }
        if (matches)
            return sm_days_from_date(year, month, day, days);
    }
    return false;
}

bool sm_dbf_parse(const sm_dbf_field *stored, const sm_field *field, sm_span text, uint8_t *value,
                  sm_dbf_parsed *parsed)
{
    int64_t integer = 0;
    int32_t days = 0;
    double real = 0;
    bool fits = false;
    *parsed = (sm_dbf_parsed){ SM_TYPE_TEXT, false };
    switch (field->type) {
    case SM_TYPE_BOOL:
        return parse_logical(text, value);
    case SM_TYPE_INT32:
        if (!parse_integer(stored, text, &integer, parsed))
            return false;
        parsed->needed = SM_TYPE_INT64;
        sm_store_u32(value, (uint32_t)integer);
        return integer >= INT32_MIN && integer <= INT32_MAX;
    case SM_TYPE_INT64:
        fits = parse_integer(stored, text, &integer, parsed);
        sm_store_i64(value, integer);
        return fits;
    case SM_TYPE_FLOAT:
        fits = parse_real(stored, text, &real, parsed) && (fabs(real) <= FLT_MAX || !isfinite(real));
        sm_store_f32(value, fits ? (float)real : 0);
        return fits;
    case SM_TYPE_DOUBLE:
        fits = parse_real(stored, text, &real, parsed);
        sm_store_f64(value, real);
        return fits && (stored->decimals || field->pinned || !outruns_double(text, real));
    case SM_TYPE_DATE:
        fits = parse_date(stored, text, &days);
        sm_store_i32(value, days);
        return fits;
    default:
        return false;
    }
}
