#include "run/causes.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/number.h"
#include "base/utf8.h"

/* Undoes the quoting of a line of the list of rejects. */
static void read_cause(sm_span line, char *cause, size_t room)
{
    const uint8_t *at = memchr(line.data, '"', line.size), *end = line.data + line.size - 1;
    size_t size = 0;
    for (at++; at < end && size + 1 < room; at += *at == '"' ? 2 : 1)
        cause[size++] = (char)*at;
    cause[size] = 0;
}

/* Causes are of one kind if they differ only in their numbers and the values that they quote. */
static uint64_t kind_of(const char *cause)
{
    char words[256];
    size_t size = 0;
    bool is_in_value = false, is_in_name = false;
    for (const char *at = cause; *at && size < sizeof words; at++) {
        if (*at == '"' && (is_in_name || at == cause || (at - cause >= 7 && !memcmp(at - 7, "column ", 7))))
            is_in_name = !is_in_name;
        else if (*at == '"')
            is_in_value = !is_in_value;
        else if (is_in_name || (!is_in_value && !strchr("0123456789.-+", *at)))
            words[size++] = *at;
    }
    return XXH3_64bits(words, size);
}

/* A kind that is new when all places are taken replaces the rarest, and takes over its count. That way a
 * common cause cannot be kept out by many rare ones before it. */
static sm_cause *place_for(sm_causes *all, uint64_t kind)
{
    sm_cause *rarest = all->causes;
    for (sm_cause *cause = all->causes; cause < all->causes + SM_CAUSE_KINDS; cause++) {
        if (cause->count && cause->kind == kind)
            return cause;
        if (cause->count < rarest->count)
            rarest = cause;
    }
    rarest->kind = kind;
    rarest->example[0] = 0;
    return rarest;
}

void sm_causes_add(sm_causes *all, const sm_batch *batch, const char *input)
{
    for (sm_span rest = sm_buffer_span(&batch->rejects), line, end;
         batch->counts.rows_skipped && rest.size;) {
        sm_span_take(&rest, (size_t)((const uint8_t *)memchr(rest.data, '\n', rest.size) - rest.data), 1,
                     &line);
        sm_span_take(&rest, 1, 1, &end);
        char text[400];
        read_cause(line, text, sizeof text);
        sm_cause *cause = place_for(all, kind_of(text));
        cause->count++;
        if (cause->example[0])
            continue;
        int64_t record = 0;
        sm_parse_int64(line, &record);
        snprintf(cause->example, sizeof cause->example, "%s (first at %s %" PRId64 "%s%.64s)", text,
                 batch->records_are_lines ? "line" : "record", record, input ? " of " : "",
                 input ? SM_EXCERPT(sm_span_of(input)) : "");
    }
}

void sm_causes_report(const sm_causes *all, sm_report *report)
{
    for (const sm_cause *cause = all->causes; cause < all->causes + SM_CAUSE_KINDS; cause++) {
        if (cause->count > report->commonest_cause_rows) {
            report->commonest_cause_rows = cause->count;
            memcpy(report->commonest_cause, cause->example, sizeof cause->example);
        }
    }
}

sm_status sm_check_some_row_was_good(const sm_counts *counts, const sm_report *report, sm_error *error)
{
    if (!counts->rows_skipped || counts->rows_out || counts->rows_filtered)
        return SM_OK;
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "every row is bad (%" PRIu64 " in all), so there is no output%s%s", counts->rows_skipped,
                   *report->commonest_cause ? "; the commonest cause: " : "", report->commonest_cause);
}
