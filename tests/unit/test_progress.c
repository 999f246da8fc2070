/* The command's progress display, on a clock that the test sets. */
// LINK: tools/shapemill/progress.c tools/shapemill/text.c
#include "../../tools/shapemill/progress.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { STAMP_SIZE = sizeof "2000-01-01T00:00:00Z" };

typedef struct {
    char text[400];
    progress_meter meter;
} screen;

static void open_screen(screen *shown, int columns)
{
    *shown = (screen){ 0 };
    shown->meter = progress_begin(fmemopen(shown->text, sizeof shown->text, "w"), "out.parquet", 0);
    shown->meter.columns = columns;
}

static void report(screen *shown, double now, const char *phase, uint64_t rows, double fraction)
{
    progress_update(&shown->meter, &(sm_progress){ phase, rows, fraction, NULL }, now);
}

static void a_log_gets_a_line_each_minute(void **state)
{
    (void)state;
    screen shown;
    open_screen(&shown, 0);
    report(&shown, 0, "converting", 0, 0);
    report(&shown, 59, "converting", 5900, 0.2);
    assert_string_equal(shown.text, "");
    report(&shown, 60, "converting", 6000, 0.25);
    report(&shown, 119, "converting", 9000, 0.5);
    assert_int_equal(shown.text[10], 'T');
    assert_string_equal(shown.text + STAMP_SIZE,
                        "out.parquet: converting 25%, 6,000 rows, 100 rows/s, 3 min 00 s left\n");
    fclose(shown.meter.stream);
}

static void a_resumed_run_counts_only_its_own_work(void **state)
{
    (void)state;
    screen shown;
    open_screen(&shown, 80);
    report(&shown, 0, "converting", 5000, 0.5);
    report(&shown, 10, "converting", 7500, 0.75);
    progress_clear(&shown.meter);
    assert_string_equal(shown.text,
                        "\r[######..] converting 75%, 7,500 rows, 250 rows/s, 10.0 s left\033[K\r\033[K");
    fclose(shown.meter.stream);
}

static void a_report_with_no_share_keeps_the_last(void **state)
{
    (void)state;
    screen shown;
    open_screen(&shown, 80);
    report(&shown, 0, "converting", 5000, 0.5);
    report(&shown, 1, "converting", 5100, -1);
    assert_string_equal(shown.text, "\r[####....] converting 50%, 5,100 rows, 100 rows/s\033[K");
    fclose(shown.meter.stream);
}

static void a_pipe_has_no_bar_and_a_narrow_terminal_does_not_wrap(void **state)
{
    (void)state;
    screen shown;
    open_screen(&shown, 30);
    report(&shown, 0, "converting", 0, -1);
    report(&shown, 2, "converting", 1000, -1);
    assert_string_equal(shown.text, "\rconverting, 1,000 rows, 500 r\033[K");
    fclose(shown.meter.stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_log_gets_a_line_each_minute),
        cmocka_unit_test(a_resumed_run_counts_only_its_own_work),
        cmocka_unit_test(a_report_with_no_share_keeps_the_last),
        cmocka_unit_test(a_pipe_has_no_bar_and_a_narrow_terminal_does_not_wrap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
