/* The proleptic Gregorian calendar, as days since 1970-01-01. */
#ifndef SM_BASE_DATE_H
#define SM_BASE_DATE_H

#include <stdbool.h>
#include <stdint.h>

#define SM_SECONDS_PER_DAY 86400

/* False if there is no such day in the years 1 to 9999. */
bool sm_days_from_date(int year, int month, int day, int32_t *days);

void sm_date_from_days(int32_t days, int *year, int *month, int *day);

#endif
