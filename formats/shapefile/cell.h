/* What one cell's text means, in all the spellings that tables hold. */
#ifndef SM_SHAPEFILE_CELL_H
#define SM_SHAPEFILE_CELL_H

#include "shapefile/table.h"

/* A cell up to its first NUL, without blanks at either end. */
sm_span sm_dbf_strip(sm_span cell);

/* Whether stripped text is how a number, a date or a logical is left unset. */
bool sm_dbf_means_null(sm_dbf_storage storage, sm_span text);

typedef struct {
    sm_type needed; /* If the text does not fit: the narrowest type that would hold it. */
    bool had_comma;
} sm_dbf_parsed;

/* Stores stripped `text` at `value` as a bool, an integer, a float, a double or a date, if it fits. */
bool sm_dbf_parse(const sm_dbf_field *stored, const sm_field *field, sm_span text, uint8_t *value,
                  sm_dbf_parsed *parsed);

/* From the number YYYYMMDD. */
bool sm_dbf_date_of(int64_t digits, int32_t *days);

#endif
