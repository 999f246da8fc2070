/* The option table, and what can be done with any of its rows. The rows are in option_table.c. */
#ifndef SM_MODEL_OPTIONS_H
#define SM_MODEL_OPTIONS_H

#include <float.h>

#include "base/budget.h"

typedef enum {
    SM_OPTION_FLAG, /* A bit of `flags`, set by a switch or by the second of two choices. */
    SM_OPTION_TEXT,
    SM_OPTION_CRS,      /* Text that is recorded only if it names no file. */
    SM_OPTION_CHOICE,   /* The index of a word in `about.value`. */
    SM_OPTION_COUNT,    /* A whole number from 1. */
    SM_OPTION_LEVEL,    /* A pointer to a whole number from 0 to `most`. */
    SM_OPTION_DISTANCE, /* A double above 0. */
    SM_OPTION_SIZE,     /* Bytes, such as 32M. */
    SM_OPTION_BOX,
    SM_OPTION_SHARD
} sm_option_kind;

/* What an option does to the rows, as bits. Code asks for these, and keeps no list of options. */
enum {
    SM_SELECTS_BY_VALUE = 1 << 0, /* It drops rows, and needs no coordinates to do so. */
    SM_SELECTS_BY_PLACE = 1 << 1,
    SM_READS_GEOMETRY = 1 << 2,
    SM_CHANGES_GEOMETRY = 1 << 3,

    SM_SELECTS_ROWS = SM_SELECTS_BY_VALUE | SM_SELECTS_BY_PLACE,
    SM_USES_GEOMETRY = SM_SELECTS_BY_PLACE | SM_READS_GEOMETRY | SM_CHANGES_GEOMETRY
};

typedef struct {
    sm_option about;
    sm_option_kind kind;
    uint32_t flag;
    uint32_t effects;
    size_t offset, size; /* Of its field in sm_options, unless it is a flag. */
    uint64_t most;       /* For a level; and for a count, if less than its field can hold. */
    const char *joint;   /* For text that adds up: what goes between two values. */

    /* Its key among the recorded options, which verify replays. Any option that changes rows needs one. */
    const char *recorded;
    bool is_needed_again; /* It names a file, so only its use is recorded, and verify must be given it. */
    bool spares_resume;   /* It has no bearing on the output, so a run can resume under another value. */

    /* If any of these is given, the option has an effect only where one of them holds: an input has one of
     * these formats, the output has one of these, or one of these other options is set. */
    const char *reading, *writing, *with;
} sm_option_row;

extern const sm_option_row sm_option_table[]; /* Ends with a row that has no name. */

const sm_option_row *sm_option_find(const char *name); /* NULL if there is none. */

bool sm_option_is_set(const sm_option_row *row, const sm_options *options);
void sm_option_copy(const sm_option_row *row, const sm_options *from, sm_options *to); /* Text is lent. */

static inline bool sm_option_is_text(const sm_option_row *row)
{
    return row->kind == SM_OPTION_TEXT || row->kind == SM_OPTION_CRS;
}

static inline bool sm_is_distance(double value)
{
    return value > 0 && value <= DBL_MAX;
}

const char *sm_option_text(const sm_option_row *row, const sm_options *options);
double sm_option_distance(const sm_option_row *row, const sm_options *options);
uint64_t sm_option_number(const sm_option_row *row, const sm_options *options); /* Any whole number. */
sm_span sm_option_choice(const sm_option_row *row, uint64_t index);             /* Empty past the last. */

/* Copies a caller's options, which may be NULL. A shorter struct is from an older header, and a longer
 * one is fine if it sets nothing that we lack. */
sm_status sm_options_take(sm_options *into, const sm_options *given, sm_error *error);

/* The same with no check of flags and choices. A caller that uses none then links no option table. */
sm_status sm_options_take_members(sm_options *into, const sm_options *given, sm_error *error);

/* Whether an option with any of these effects is set. */
bool sm_options_have_effect(const sm_options *options, uint32_t effects);
void sm_options_unset_effect(sm_options *options, uint32_t effects);

/* Whether they ask for several layers, by --all-layers or by a repeated --layer. */
static inline bool sm_options_want_layers(const sm_options *options)
{
    return (options->flags & SM_ALL_LAYERS) || (options->layer && strchr(options->layer, '\n'));
}

/* Unsets the options that `command` does not take. */
void sm_options_narrow(sm_options *options, uint32_t command);

/* A hash of every option that bears on the output's bytes or on the list of rejects. */
uint64_t sm_options_identity(const sm_options *options, uint64_t seed);

/* The caller's allocator with no ceiling, for the struct that holds a job: a job cannot move once begun. */
static inline sm_budget sm_options_allocator(const sm_options *taken)
{
    return (sm_budget){ .context = taken->context, .allocate = taken->allocate, .release = taken->release };
}

#endif
