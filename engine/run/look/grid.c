#include "run/look/grid.h"

#include <locale.h>
#include <wchar.h>

#define GAP 2
#define CUT_MARK "..."
#define WIDEST_CELL 60 /* Where lines may be of any length. */

void sm_grid_add(sm_grid *grid, sm_span text)
{
    char safe[SM_GRID_CELL_BYTES];
    sm_printable(text, safe, sizeof safe);
    sm_buffer_append(&grid->cells, safe, strlen(safe) + 1);
}

static const char *next_cell(const char *cell)
{
    return cell + strlen(cell) + 1;
}

/* The bytes at the front of `text` that fit in `room` places on the screen, and how many they take. */
static size_t size_up(const char *text, size_t room, size_t *width)
{
    size_t at = 0;
    for (*width = 0; text[at];) {
        wchar_t character = L'?';
        size_t size = text[at] & 0x80 ? mbrtowc(&character, text + at, 4, &(mbstate_t){ 0 }) : 1;
        int columns_taken = size <= 4 ? wcwidth(character) : (text[at] & 0xC0) != 0x80;
        size_t more = columns_taken < 0 ? 1 : (size_t)columns_taken;
        if (*width + more > room)
            break;
        *width += more;
        at += size <= 4 ? size : 1;
    }
    return at;
}

static void size_up_columns(sm_grid *grid)
{
    const char *cell = (const char *)grid->cells.data, *end = cell + grid->cells.size;
    for (size_t i = 0; cell < end; cell = next_cell(cell), i++) {
        sm_grid_column *column = &grid->columns[i % grid->column_count];
        bool is_name = i < grid->column_count;
        size_t width;
        size_up(cell, SIZE_MAX, &width);
        column->widest_value = is_name ? 0 : SM_MAX(column->widest_value, width);
        column->widest = SM_MAX(is_name ? 1 : column->widest, width);
    }
}

/* Gives the first `shown` columns, and the kept one, up to `most` places each. Returns the line's width. */
static size_t set_widths(sm_grid *grid, size_t shown, size_t most)
{
    enum { NARROWEST_NAME = 12 };
    size_t line = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        sm_grid_column *column = &grid->columns[i];
        size_t least = column->least ? column->least : SM_MAX(column->widest_value, NARROWEST_NAME);
        bool is_shown = i < shown || (grid->keeps_last && i + 1 == grid->column_count);
        column->width = is_shown ? SM_MIN(column->widest, SM_MAX(least, most)) : 0;
        if (is_shown)
            line += (line ? GAP : 0) + column->width;
    }
    return line;
}

/* As many columns as fit at their narrowest, and then as much of each as there is room for. */
static void fit_columns(sm_grid *grid, size_t width)
{
    size_t shown = grid->column_count, most = WIDEST_CELL;
    if (width) {
        for (shown = SM_MIN(shown, width); shown > !grid->keeps_last && set_widths(grid, shown, 0) > width;)
            shown--;
        for (most = SM_MIN(width, SM_GRID_CELL_BYTES); most && set_widths(grid, shown, most) > width;)
            most--;
    }
    set_widths(grid, shown, most);
    for (size_t i = 0; width && i < grid->column_count; i++)
        grid->columns[i].width = SM_MIN(grid->columns[i].width, width);
}

static void put_repeated(uint8_t byte, size_t count, sm_buffer *into)
{
    while (count--)
        sm_buffer_byte(into, byte);
}

static void put_cell(const char *text, size_t room, bool is_number, sm_buffer *into)
{
    size_t width, size = size_up(text, room, &width), mark = text[size] ? SM_MIN(strlen(CUT_MARK), room) : 0;
    if (mark)
        size = size_up(text, room - mark, &width);
    put_repeated(' ', is_number ? room - width - mark : 0, into);
    sm_buffer_append(into, text, size);
    sm_buffer_append(into, CUT_MARK, mark);
    put_repeated(' ', is_number ? 0 : room - width - mark, into);
}

static void end_line(size_t start, sm_buffer *into)
{
    while (into->size > start && into->data[into->size - 1] == ' ')
        into->size--;
    sm_buffer_byte(into, '\n');
}

/* Returns the next row's first cell. With no `cell` it draws a rule. */
static const char *put_row(const sm_grid *grid, const char *cell, sm_buffer *into)
{
    size_t start = into->size;
    for (const sm_grid_column *column = grid->columns; column < grid->columns + grid->column_count;
         column++) {
        if (column->width && cell)
            put_cell(cell, column->width, column->is_number, into);
        else
            put_repeated('-', column->width, into);
        put_repeated(' ', column->width ? GAP : 0, into);
        cell = cell ? next_cell(cell) : NULL;
    }
    end_line(start, into);
    return cell;
}

static void put_hidden_names(const sm_grid *grid, size_t width, sm_buffer *into)
{
    sm_buffer line = sm_buffer_on(into->budget);
    const char *name = (const char *)grid->cells.data;
    size_t hidden = 0, listed = 0, start = into->size;
    for (size_t i = 0; i < grid->column_count; i++)
        hidden += !grid->columns[i].width;
    if (!hidden)
        return;
    sm_buffer_format(&line, "%zu more column%s, for --columns", hidden, hidden == 1 ? "" : "s");
    for (size_t i = 0; i < grid->column_count; i++, name = next_cell(name))
        if (!grid->columns[i].width)
            sm_buffer_format(&line, "%s %s", listed++ ? "," : ":", name);
    if (!line.failed)
        put_cell((const char *)line.data, width, false, into);
    end_line(start, into);
    into->failed |= line.failed;
    sm_buffer_free(&line);
}

void sm_grid_print(sm_grid *grid, size_t width, sm_buffer *into)
{
    into->failed |= grid->cells.failed;
    if (into->failed || !grid->cells.size)
        return;
    /* For wcwidth, on this thread alone. Where that locale is missing, every character takes one place. */
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    size_up_columns(grid);
    fit_columns(grid, width);
    const char *names = (const char *)grid->cells.data, *cell = put_row(grid, names, into);
    put_row(grid, NULL, into);
    while (cell < names + grid->cells.size)
        cell = put_row(grid, cell, into);
    put_hidden_names(grid, width, into);
    grid->cells.size = 0;
    uselocale(before);
    if (utf8)
        freelocale(utf8);
}
