#include "gdb/values.h"

#include "base/date.h"

/* Times count days from 1899-12-30, in a double that is good to about a microsecond. ArcGIS keeps at most
 * milliseconds, so they are rounded to those. */
#define DAYS_TO_1970 25569
#define FIRST_DAY (-693593) /* 0001-01-01 */
#define LAST_DAY 2958466    /* 10000-01-01 */
#define MILLISECONDS_PER_DAY ((int64_t)1000 * SM_SECONDS_PER_DAY)

sm_field sm_gdb_column_type(sm_gdb_type type, bool is_utc)
{
    switch (type) {
    case SM_GDB_INT16:
    case SM_GDB_INT32:
        return (sm_field){ .type = SM_TYPE_INT32 };
    case SM_GDB_INT64:
    case SM_GDB_OBJECT_ID:
        return (sm_field){ .type = SM_TYPE_INT64 };
    case SM_GDB_FLOAT:
        return (sm_field){ .type = SM_TYPE_FLOAT };
    case SM_GDB_DOUBLE:
        return (sm_field){ .type = SM_TYPE_DOUBLE };
    case SM_GDB_DATE:
        return (sm_field){ .type = SM_TYPE_DATE };
    case SM_GDB_TIME:
        return (sm_field){ .type = SM_TYPE_TIME, .scale = 6 };
    case SM_GDB_DATETIME:
        return (sm_field){ .type = SM_TYPE_TIMESTAMP, .scale = 3, .is_utc = is_utc };
    case SM_GDB_DATETIME_OFFSET:
        return (sm_field){ .type = SM_TYPE_TIMESTAMP, .scale = 3, .is_utc = true };
    case SM_GDB_BLOB:
        return (sm_field){ .type = SM_TYPE_BINARY };
    default:
        return (sm_field){ .type = SM_TYPE_TEXT };
    }
}

static bool convert_time(sm_gdb_type type, const uint8_t *stored, uint8_t *to)
{
    double days = sm_load_f64(stored);
    if (!(days >= FIRST_DAY && days < LAST_DAY))
        return false;
    int64_t milliseconds = llround((days - floor(days)) * (double)MILLISECONDS_PER_DAY);
    int64_t day = (int64_t)floor(days) - DAYS_TO_1970;
    if (type == SM_GDB_DATETIME_OFFSET)
        milliseconds -= (int64_t)60000 * (int16_t)sm_load_u16(stored + sizeof days);
    if (type == SM_GDB_DATE)
        sm_store_i32(to, (int32_t)(day + milliseconds / MILLISECONDS_PER_DAY));
    else if (type == SM_GDB_TIME)
        sm_store_i64(to, 1000 * SM_MIN(milliseconds, MILLISECONDS_PER_DAY - 1));
    else
        sm_store_i64(to, day * MILLISECONDS_PER_DAY + milliseconds);
    return true;
}

bool sm_gdb_convert_value(sm_gdb_type type, const uint8_t *stored, uint8_t *to)
{
    switch (type) {
    case SM_GDB_INT16:
        sm_store_i32(to, (int16_t)sm_load_u16(stored));
        return true;
    case SM_GDB_INT32:
    case SM_GDB_FLOAT:
        memcpy(to, stored, 4);
        return true;
    case SM_GDB_INT64:
    case SM_GDB_DOUBLE:
        memcpy(to, stored, 8);
        return true;
    default:
        return convert_time(type, stored, to);
    }
}

void sm_gdb_append_guid(const uint8_t *stored, sm_buffer *into)
{
    /* Where each byte's digits go. The first three groups are little-endian. */
    static const uint8_t places[16] = { 7, 5, 3, 1, 12, 10, 17, 15, 20, 22, 25, 27, 29, 31, 33, 35 };
    static const char digits[] = "0123456789ABCDEF";
    char text[] = "{00000000-0000-0000-0000-000000000000}";
    for (size_t i = 0; i < SM_COUNT(places); i++) {
        text[places[i]] = digits[stored[i] >> 4];
        text[places[i] + 1] = digits[stored[i] & 15];
    }
    sm_buffer_append(into, text, SM_GDB_GUID_TEXT);
}
