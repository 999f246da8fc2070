/* Lower case, the same in every locale. */
#ifndef SM_BASE_LOWER_CASE_H
#define SM_BASE_LOWER_CASE_H

#include "base/span.h"

/* In place, for the Latin, Greek, Cyrillic and Armenian letters of UTF-8. Other bytes stay. */
void sm_lower_case(uint8_t *text, size_t size);

#endif
