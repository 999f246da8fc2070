/* The progress bar on a terminal, and a timestamped line each minute anywhere else. */
#ifndef SHAPEMILL_PROGRESS_H
#define SHAPEMILL_PROGRESS_H

#include "shapemill.h"

#include <stdio.h>

/* Times are seconds on any steady clock. */
typedef struct {
    FILE *stream;
    const char *label;
    int columns; /* The terminal's width, or 0 if the stream is not one. */
    double shown_at;
    bool bar_visible;

    /* Rates count from the phase's first report, so rows that an earlier run did are left out. */
    char phase[32];
    double phase_began, first_fraction, last_fraction;
    uint64_t first_rows, last_rows;
} progress_meter;

int terminal_columns(FILE *stream); /* 0 if it is not a terminal. */

progress_meter progress_begin(FILE *stream, const char *label, double now);
void progress_update(progress_meter *meter, const sm_progress *progress, double now);

/* Erases the bar, to make way for a message. */
void progress_clear(progress_meter *meter);

#endif
