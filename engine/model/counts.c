#include "model/counts.h"

#include "base/error.h"

static const struct {
    const char *key, *phrase;
} repairs[SM_REPAIR_KINDS] = {
    [SM_REPAIR_RING_CLOSED] = { "rings_closed", "open rings closed" },
    [SM_REPAIR_RING_DROPPED] = { "rings_dropped", "rings of under four points dropped" },
    [SM_REPAIR_LINE_DROPPED] = { "lines_dropped", "lines of one point dropped" },
    [SM_REPAIR_GEOMETRY_NULLED] = { "geometries_nulled", "geometries with no part left made null" },
    [SM_REPAIR_RING_ROLE] = { "rings_reassigned", "wrongly wound rings placed by their nesting" },
    [SM_REPAIR_MADE_VALID] = { "made_valid", "invalid geometries made valid" },
    [SM_REPAIR_CHARACTER_CUT] = { "characters_cut", "characters cut by a field's width dropped" },
    [SM_REPAIR_DECIMAL_COMMA] = { "decimal_commas", "decimal commas read as points" },
    [SM_REPAIR_COLUMN_RENAMED] = { "columns_renamed", "columns renamed" },
    [SM_REPAIR_COLUMN_WIDENED] = { "columns_widened", "columns widened to fit their values" },
    [SM_REPAIR_BLANK_ROW] = { "blank_rows", "rows of nothing but separators left out" },
    [SM_REPAIR_HEADER_REPEATED] = { "headers_repeated", "repeats of the header left out" },
    [SM_REPAIR_SHORT_ROW] = { "short_rows", "short rows filled up with nulls" },
    [SM_REPAIR_NO_POSITION] = { "positions_missing", "geometries with a word for no value made null" },
    [SM_REPAIR_STRAIGHTENED] = { "curves_made_plain", "curves and surfaces with straight edges made plain" },
    [SM_REPAIR_STRAY_QUOTE] = { "stray_quotes", "quotes that would have joined rows read as text" },
    [SM_REPAIR_TEXT_CUT] = { "texts_cut", "texts cut to 254 bytes" },
    [SM_REPAIR_UNIT_ROW] = { "unit_rows", "rows of units or hashtags left out" },
    [SM_REPAIR_TOTAL_ROW] = { "total_rows", "rows of totals left out" },
    [SM_REPAIR_NOT_COMPARED] = { "not_compared",
                                 "rows left out by --where, as their text is no number or date" },
};

const char *sm_repair_key(size_t index)
{
    return index < SM_REPAIR_KINDS ? repairs[index].key : NULL;
}

const char *sm_repair_phrase(size_t index)
{
    return index < SM_REPAIR_KINDS ? repairs[index].phrase : NULL;
}

void sm_counts_add(sm_counts *total, const sm_counts *more)
{
    total->rows_out += more->rows_out;
    total->rows_skipped += more->rows_skipped;
    total->rows_deleted += more->rows_deleted;
    total->rows_filtered += more->rows_filtered;
    total->rows_incomplete += more->rows_incomplete;
    total->other_relations += more->other_relations;
    for (size_t i = 0; i < SM_REPAIR_KINDS; i++)
        total->repairs[i] += more->repairs[i];
}

sm_status sm_report_check(const sm_report *report, sm_error *error)
{
    if (report && report->struct_size < offsetof(sm_report, rows_in))
        return sm_fail(error, SM_ERROR_USAGE, NULL, "a report must start from SM_REPORT_INIT");
    return SM_OK;
}

void sm_report_deliver(sm_report *to, sm_report from, const sm_counts *counts)
{
    if (!to)
        return;
    from.struct_size = to->struct_size;
    from.rows_in = counts->rows_out + counts->rows_skipped;
    from.rows_out = counts->rows_out;
    from.rows_skipped = counts->rows_skipped;
    from.rows_deleted = counts->rows_deleted;
    from.rows_filtered = counts->rows_filtered;
    from.rows_incomplete = counts->rows_incomplete;
    from.other_relations = counts->other_relations;
    memcpy(from.repairs, counts->repairs, sizeof counts->repairs);
    memcpy(to, &from, SM_MIN(to->struct_size, sizeof from));
}
