/* Strings and figures for people, terminals and JSON. */
#ifndef SHAPEMILL_TEXT_H
#define SHAPEMILL_TEXT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))

enum { EXIT_USAGE = 2 };

/* Prints "shapemill: ..." on standard error, escaped as by print_escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1);

/* The same, then exits. EXIT_USAGE adds a pointer to --help. */
_Noreturn void quit(int status, const char *format, ...) PRINTF_LIKE(2);

/* Returns false once any write to standard output has failed, and says why, unless its reader has left. */
bool flush_output(void);

/* These quit when out of memory. */
char *new_text(const char *format, ...) PRINTF_LIKE(1);
void *resize(void *items, size_t count, size_t width);

/* A list that owns its strings. A zeroed one is empty. */
typedef struct {
    char **items;
    size_t count;
} text_list;

void text_list_add(text_list *list, char *owned);
void text_list_free(text_list *list);

/* Writes control characters and broken UTF-8 as \xNN, so that a file name cannot drive the terminal.
 * Returns the number of characters. With no stream it only counts. */
int print_escaped(FILE *stream, const char *text);

void print_json_string(FILE *stream, const char *text);

/* Returned by value, so that several can be arguments of one printf. */
typedef struct {
    char text[32];
} figure;

figure count_figure(uint64_t count);    /* 1,234,567 */
figure size_figure(uint64_t bytes);     /* 12.3 MB */
figure duration_figure(double seconds); /* 0.42 s, 3 min 05 s, 2 h 07 min */

#endif
