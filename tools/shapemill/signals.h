/* Stopping cleanly on Ctrl-C or SIGTERM. */
#ifndef SHAPEMILL_SIGNALS_H
#define SHAPEMILL_SIGNALS_H

#include <stdbool.h>

void catch_signals(void);
bool stop_requested(void);

/* If a stop was requested, dies of that signal, so that a shell loop around the command stops too. */
void obey_stop_request(void);

#endif
