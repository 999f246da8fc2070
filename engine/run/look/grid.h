/* Cells of text, laid out as a table that fits a terminal. */
#ifndef SM_RUN_LOOK_GRID_H
#define SM_RUN_LOOK_GRID_H

#include "base/buffer.h"

#define SM_GRID_CELL_BYTES 512 /* More of a cell is never shown. */

typedef struct {
    size_t least;   /* The width that it may be cut to; 0 for values that must be whole. */
    bool is_number; /* It is aligned on the right. */
    size_t widest_value, widest, width; /* The grid's own. A width of 0 leaves the column out. */
} sm_grid_column;

typedef struct {
    sm_grid_column *columns;
    size_t column_count;
    bool keeps_last; /* The last column stays when others are left out. */
    sm_buffer cells; /* Row by row, the names first, each with a NUL. */
} sm_grid;

void sm_grid_add(sm_grid *grid, sm_span text); /* Control characters are escaped. */

/* Appends the table, in lines of at most `width` characters unless that is 0, and empties the grid. */
void sm_grid_print(sm_grid *grid, size_t width, sm_buffer *into);

#endif
