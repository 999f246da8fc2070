#include "table.h"

#include <stdlib.h>
#include <string.h>

#define MOST_NOTED 20 /* Inputs whose warnings and repairs are repeated. Errors always are. */

static void print_figures(FILE *stream, const sm_report *report, const char *word)
{
    fprintf(stream, " %14s %14s %10s  %s\n", report ? count_figure(report->rows_in).text : "-",
            report ? count_figure(report->rows_out).text : "-",
            report ? count_figure(report->rows_skipped).text : "-", word);
}

static void print_note(FILE *stream, const char *kind, const char *text)
{
    fprintf(stream, "  %s: ", kind);
    print_escaped(stream, text);
    fputc('\n', stream);
}

/* Returns its width. */
static int print_input(FILE *file, const result *done)
{
    int width = print_escaped(file, result_input(done, 0));
    if (done->outcome->layer) {
        width += print_escaped(file, ": ");
        width += print_escaped(file, done->outcome->layer);
    }
    return width;
}

static void add_notes(outcome_table *table, const result *done)
{
    bool has_notes = done->warnings.count;
    for (size_t i = 0; i < SM_REPAIR_SLOTS; i++)
        has_notes |= done->outcome->report->repairs[i] != 0;
    if (!done->error && (!has_notes || ++table->noted > MOST_NOTED))
        return;
    fputc('\n', table->notes);
    print_input(table->notes, done);
    fputc('\n', table->notes);
    for (size_t i = 0; i < done->warnings.count; i++)
        print_note(table->notes, "warning", done->warnings.items[i]);
    if (done->error)
        print_note(table->notes, "error", done->error);
    else
        print_repairs(table->notes, done->outcome->report);
}

void add_to_table(outcome_table *table, const result *done)
{
    const sm_report *report = done->outcome->report;
    if (!table->width) {
        table->width = (int)strlen("input");
        table->rows = tmpfile();
        table->notes = tmpfile();
    }
    bool is_made = !done->error && !report->kept_existing;
    if (is_made)
        table->done++;
    else if (done->error)
        table->failed++;
    else
        table->kept++;
    if (is_made) {
        table->total.rows_in += report->rows_in;
        table->total.rows_out += report->rows_out;
        table->total.rows_skipped += report->rows_skipped;
    }
    if (!table->rows || !table->notes) /* All but the total has been printed once already. */
        return;
    int width = print_input(table->rows, done);
    table->width = width > table->width ? width : table->width;
    fputc('\t', table->rows);
    print_figures(table->rows, is_made ? report : NULL, result_word(done));
    add_notes(table, done);
}

/* Copies the file to standard error, with each tab padding a name to `width`, and closes it. */
static void replay(FILE *file, int width, bool print)
{
    if (!file)
        return;
    print &= fseek(file, 0, SEEK_SET) == 0;
    for (int byte, column = 0; print && (byte = getc(file)) != EOF;) {
        if (byte == '\t')
            fprintf(stderr, "%*s", width - column, "");
        else
            fputc(byte, stderr);
        column = byte == '\n' ? 0 : column + ((byte & 0xC0) != 0x80);
    }
    fclose(file);
}

void end_table(outcome_table *table, bool print)
{
    print &= table->width > 0;
    if (print)
        fprintf(stderr, "\n%-*s %14s %14s %10s  %s\n", table->width, "input", "rows in", "rows out",
                "skipped", "result");
    replay(table->rows, table->width, print);
    if (print) {
        char *words = new_text("%zu done, %zu kept, %zu failed", table->done, table->kept, table->failed);
        fprintf(stderr, "%-*s", table->width, "total");
        print_figures(stderr, &table->total, words);
        free(words);
    }
    replay(table->notes, table->width, print);
    if (print && table->noted > MOST_NOTED)
        fprintf(stderr, "\n%zu more inputs had warnings or repairs, as shown above\n",
                table->noted - MOST_NOTED);
}
