/* Options that own their strings, and the reading of each kind of value from text. */
#ifndef SM_MODEL_SETTINGS_H
#define SM_MODEL_SETTINGS_H

#include "model/options.h"

/* A zeroed one is empty. Once set it cannot move, as `options` points into it. */
struct sm_settings {
    sm_options options;
    sm_budget budget; /* Unlimited: settings come before their job. */
    double bbox[4];
    struct sm_kept_text *texts;
};

/* Fills zeroed settings, to be cleared whatever the result, with a copy of options from sm_options_take. */
sm_status sm_settings_copy(sm_settings *settings, const sm_options *taken, sm_error *error);
void sm_settings_clear(sm_settings *settings);

/* Reads four numbers with commas or blanks between them. */
bool sm_parse_box(const char *text, double box[4]);

#endif
