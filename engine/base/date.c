#include "base/date.h"

/* Counting years from March puts the leap day last, so months follow a straight line of 30.6 days. */
enum { DAYS_IN_400_YEARS = 146097, MARCH_OF_YEAR_0_TO_1970 = 719468 };

bool sm_days_from_date(int year, int month, int day, int32_t *days)
{
    static const uint8_t month_length[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day < 1)
        return false;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day > month_length[month - 1] + (month == 2 && leap))
        return false;
    int years = year - (month < 3), months = (month + 9) % 12;
    *days = years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 + day - 1 -
            MARCH_OF_YEAR_0_TO_1970;
    return true;
}

void sm_date_from_days(int32_t days, int *year, int *month, int *day)
{
    int64_t since_march = (int64_t)days + MARCH_OF_YEAR_0_TO_1970;
    int left = (int)((since_march % DAYS_IN_400_YEARS + DAYS_IN_400_YEARS) % DAYS_IN_400_YEARS);
    int eras = (int)((since_march - left) / DAYS_IN_400_YEARS);
    int centuries = (4 * left + 3) / DAYS_IN_400_YEARS;
    left -= centuries * DAYS_IN_400_YEARS / 4;
    int years = (4 * left + 3) / 1461;
    left -= years * 1461 / 4;
    int months = (5 * left + 2) / 153;
    *day = left - (153 * months + 2) / 5 + 1;
    *month = (months + 2) % 12 + 1;
    *year = eras * 400 + centuries * 100 + years + (*month < 3);
}
