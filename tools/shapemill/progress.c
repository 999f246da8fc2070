#include "progress.h"

#include "base/system.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BAR_SECONDS 0.1
#define LINE_SECONDS 60.0
enum { WIDEST_BAR = 30, NARROWEST_BAR = 6, USUAL_COLUMNS = 80 };

int terminal_columns(FILE *stream)
{
    if (!isatty(fileno(stream)))
        return 0;
    int columns = sm_system_terminal_columns(fileno(stream));
    return columns ? columns : USUAL_COLUMNS;
}

progress_meter progress_begin(FILE *stream, const char *label, double now)
{
    return (progress_meter){
        .stream = stream, .label = label, .columns = terminal_columns(stream), .shown_at = now
    };
}

/* "converting 42%, 1,234,567 rows, 2,100,000 rows/s, 3.10 s left", with as much as is known. */
static char *new_status(const progress_meter *meter, const sm_progress *progress, double now)
{
    char share[16] = "", rate[48] = "", left[48] = "";
    double seconds = now - meter->phase_began, gained = progress->fraction - meter->first_fraction;
    if (progress->fraction >= 0)
        snprintf(share, sizeof share, " %d%%", (int)(100 * progress->fraction));
    if (seconds > 0) {
        double rows = (double)(progress->rows - meter->first_rows);
        snprintf(rate, sizeof rate, ", %s rows/s", count_figure((uint64_t)(rows / seconds)).text);
    }
    if (meter->first_fraction >= 0 && gained > 0 && progress->fraction < 1)
        snprintf(left, sizeof left, ", %s left",
                 duration_figure(seconds * (1 - progress->fraction) / gained).text);
    return new_text("%s%s, %s rows%s%s", meter->phase, share, count_figure(progress->rows).text, rate, left);
}

static void draw_bar(progress_meter *meter, const char *status, double fraction)
{
    enum { STATUS_ROOM = 68 }; /* A fixed allowance keeps the bar's width steady. */
    int room = meter->columns - 1, width = room - STATUS_ROOM - 3;
    width = width > WIDEST_BAR ? WIDEST_BAR : width;
    fputc('\r', meter->stream);
    if (fraction >= 0 && width >= NARROWEST_BAR) {
        fputc('[', meter->stream);
        for (int i = 0; i < width; i++)
            fputc(i < (int)(fraction * width) ? '#' : '.', meter->stream);
        fputs("] ", meter->stream);
        room -= width + 3;
    }
    fprintf(meter->stream, "%.*s\033[K", room, status);
    meter->bar_visible = true;
}

static void print_line(const progress_meter *meter, const char *status)
{
    char stamp[32];
    struct tm parts;
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ ", gmtime_r(&now, &parts));
    fputs(stamp, meter->stream);
    print_escaped(meter->stream, meter->label);
    fprintf(meter->stream, ": %s\n", status);
}

void progress_update(progress_meter *meter, const sm_progress *given, double now)
{
    sm_progress known = *given, *progress = &known;
    if (strncmp(meter->phase, progress->phase, sizeof meter->phase - 1) != 0 ||
        progress->rows < meter->last_rows) {
        snprintf(meter->phase, sizeof meter->phase, "%s", progress->phase);
        meter->phase_began = now;
        meter->first_fraction = progress->fraction;
        meter->first_rows = progress->rows;
    } else if (progress->fraction < 0) { /* As between a dataset's files: the bar must not flicker. */
        progress->fraction = meter->last_fraction;
    }
    if (meter->first_fraction < 0)
        meter->first_fraction = progress->fraction;
    meter->last_fraction = progress->fraction;
    meter->last_rows = progress->rows;
    if (now - meter->shown_at < (meter->columns ? BAR_SECONDS : LINE_SECONDS))
        return;
    meter->shown_at = now;

    char *status = new_status(meter, progress, now);
    if (meter->columns)
        draw_bar(meter, status, progress->fraction);
    else
        print_line(meter, status);
    fflush(meter->stream);
    free(status);
}

void progress_clear(progress_meter *meter)
{
    if (meter->bar_visible) {
        fputs("\r\033[K", meter->stream);
        fflush(meter->stream);
    }
    meter->bar_visible = false;
}
