#include "model/counts.h"

#include "base/error.h"

static const struct {
    const char *key, *phrase;
    bool is_warned_of;
} repairs[SM_REPAIR_KINDS] = {
    [SM_REPAIR_RING_CLOSED] = { .key = "rings_closed", .phrase = "open rings closed" },
    [SM_REPAIR_RING_DROPPED] = { .key = "rings_dropped", .phrase = "rings of under four points dropped" },
    [SM_REPAIR_LINE_DROPPED] = { .key = "lines_dropped", .phrase = "lines of one point dropped" },
    [SM_REPAIR_GEOMETRY_NULLED] = { .key = "geometries_nulled",
                                    .phrase = "geometries with no part left made null" },
    [SM_REPAIR_RING_ROLE] = { .key = "rings_reassigned",
                              .phrase = "wrongly wound rings placed by their nesting" },
    [SM_REPAIR_MADE_VALID] = { .key = "made_valid", .phrase = "invalid geometries made valid" },
    [SM_REPAIR_CHARACTER_CUT] = { .key = "characters_cut",
                                  .phrase = "characters cut by a field's width dropped" },
    [SM_REPAIR_DECIMAL_COMMA] = { .key = "decimal_commas", .phrase = "decimal commas read as points" },
    [SM_REPAIR_COLUMN_RENAMED] = { .key = "columns_renamed", .phrase = "columns renamed" },
    [SM_REPAIR_COLUMN_WIDENED] = { .key = "columns_widened",
                                   .phrase = "columns widened to fit their values" },
    [SM_REPAIR_BLANK_ROW] = { .key = "blank_rows", .phrase = "rows of nothing but separators left out" },
    [SM_REPAIR_HEADER_REPEATED] = { .key = "headers_repeated", .phrase = "repeats of the header left out" },
    [SM_REPAIR_SHORT_ROW] = { .key = "short_rows", .phrase = "short rows filled up with nulls" },
    [SM_REPAIR_NO_POSITION] = { .key = "positions_missing",
                                .phrase = "geometries with a word for no value made null" },
    [SM_REPAIR_STRAIGHTENED] = { .key = "curves_made_plain",
                                 .phrase = "curves and surfaces with straight edges made plain" },
    [SM_REPAIR_STRAY_QUOTE] = { .key = "stray_quotes",
                                .phrase = "quotes that would have joined rows read as text" },
    [SM_REPAIR_TEXT_CUT] = { .key = "texts_cut", .phrase = "texts cut to 254 bytes" },
    [SM_REPAIR_UNIT_ROW] = { .key = "unit_rows", .phrase = "rows of units or hashtags left out" },
    [SM_REPAIR_TOTAL_ROW] = { .key = "total_rows", .phrase = "rows of totals left out" },
    [SM_REPAIR_NOT_COMPARED] = { .key = "not_compared",
                                 .phrase = "rows left out by --where, as their text is no number or date" },
    [SM_REPAIR_ROUTE_CUT] = { .key = "routes_cut",
                              .phrase = "routes that the extract has cut kept with the ways that it has",
                              .is_warned_of = true },
    [SM_REPAIR_SHAPE_CUT] = { .key = "shapes_cut", .phrase = "shapes cut at the antimeridian or a pole" },
    [SM_REPAIR_ARC_MADE_LINE] = { .key = "arcs_made_lines",
                                  .phrase = "geometries whose arcs were made lines" },
    [SM_REPAIR_CODE_WITHOUT_LABEL] = { .key = "codes_without_label",
                                       .phrase = "codes kept as their domain has no label for them" },
};

const char *sm_repair_key(size_t index)
{
    return index < SM_REPAIR_KINDS ? repairs[index].key : NULL;
}

const char *sm_repair_phrase(size_t index)
{
    return index < SM_REPAIR_KINDS ? repairs[index].phrase : NULL;
}

bool sm_repair_is_warned_of(size_t index)
{
    return repairs[index].is_warned_of;
}

void sm_counts_add(sm_counts *total, const sm_counts *more)
{
    total->rows_out += more->rows_out;
    total->rows_skipped += more->rows_skipped;
    total->rows_deleted += more->rows_deleted;
    total->rows_filtered += more->rows_filtered;
    total->rows_incomplete += more->rows_incomplete;
    total->rows_added += more->rows_added;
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
    from.rows_in = counts->rows_out + counts->rows_skipped - counts->rows_added;
    from.rows_added = counts->rows_added;
    from.rows_out = counts->rows_out;
    from.rows_skipped = counts->rows_skipped;
    from.rows_deleted = counts->rows_deleted;
    from.rows_filtered = counts->rows_filtered;
    from.rows_incomplete = counts->rows_incomplete;
    from.other_relations = counts->other_relations;
    memcpy(from.repairs, counts->repairs, sizeof counts->repairs);
    memcpy(to, &from, SM_MIN(to->struct_size, sizeof from));
}
