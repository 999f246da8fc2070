#include "arguments.h"

#include "help.h"
#include "ogr2ogr.h"
#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_OPTION = 256 }; /* getopt_long returns this plus an index for option_at. */

static const struct {
    const char *name;
    command command;
    size_t least_paths, most_paths;
    const char *wanted;
} commands[] = {
    { "convert", SM_CONVERT, 2, SIZE_MAX, "an INPUT and an OUTPUT" },
    { "head", SM_HEAD, 1, SIZE_MAX, "a FILE" },
    { "index", SM_INDEX, 1, 1, "one FILE.shp" },
    { "info", SM_INFO, 1, 1, "one FILE" },
    { "verify", SM_VERIFY, 1, 1, "one FILE; give each input with --source" },
};

static struct option *new_getopt_table(void)
{
    struct option *table = resize(NULL, option_count() + 3, sizeof *table), *next = table;
    for (size_t i = 0; i < option_count(); i++) {
        const sm_option *spec = option_at(i);
        int argument = spec->value ? required_argument : no_argument;
        *next++ = (struct option){ spec->name, argument, NULL, FIRST_OPTION + (int)i };
    }
    *next++ = (struct option){ "help", no_argument, NULL, 'h' };
    *next++ = (struct option){ "version", no_argument, NULL, 'V' };
    *next = (struct option){ 0 };
    return table;
}

_Noreturn static void answer(int request, command topic)
{
    if (request == 'h')
        print_help(topic);
    else
        printf("shapemill %s\n", sm_version());
    _Exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* How many pairs of neighbouring letters in `word` are also in `name`. */
static size_t shared_pairs(const char *word, size_t size, const char *name)
{
    size_t shared = 0;
    for (size_t i = 0; i + 1 < size; i++)
        shared += strstr(name, (char[]){ word[i], word[i + 1], '\0' }) != NULL;
    return shared;
}

/* The option most like a mistyped one, or the one that has it as a choice; or NULL. */
static const sm_option *nearest_option(const char *word)
{
    word += strspn(word, "-");
    size_t size = strcspn(word, "=");
    const sm_option *nearest = NULL;
    double best = 0.5;
    for (size_t i = 0; i < option_count(); i++) {
        const sm_option *spec = option_at(i);
        if (size > 3 && spec->value && strchr(spec->value, '|') && strstr(spec->value, word))
            return spec;
        double likeness =
            2 * (double)shared_pairs(word, size, spec->name) / (double)(size + strlen(spec->name) - 2);
        if (likeness >= best) {
            best = likeness;
            nearest = spec;
        }
    }
    return nearest;
}

_Noreturn static void refuse_option(const char *word)
{
    if (optopt >= FIRST_OPTION) {
        const sm_option *spec = option_at((size_t)(optopt - FIRST_OPTION));
        quit(EXIT_USAGE, "--%s takes %s", spec->name, spec->value ? spec->value : "no value");
    }
    const char *advice = advice_for_ogr2ogr_flag(word + strspn(word, "-"));
    if (advice)
        quit(EXIT_USAGE, "%s is ogr2ogr's; here, %s. The input comes before the output.", word, advice);
    if (optopt)
        quit(EXIT_USAGE, "unknown option %s; options are spelled in full, with two dashes", word);
    const sm_option *nearest = nearest_option(word);
    if (nearest)
        quit(EXIT_USAGE, "unknown option %s; did you mean --%s%s%s?", word, nearest->name,
             nearest->value ? " " : "", nearest->value ? nearest->value : "");
    quit(EXIT_USAGE, "unknown option %s", word);
}

/* getopt_long reads -t_srs as a run of letters, and has not moved past the word when it refuses the first. */
static const char *refused_word(int argc, char **argv)
{
    const char *last = argv[optind - 1];
    bool is_letter = optopt && optopt < FIRST_OPTION;
    bool has_moved = !is_letter || optind == argc || (last[0] == '-' && last[1] == optopt && !last[2]);
    return has_moved ? last : argv[optind];
}

/* 0 if there is none. */
static command command_called(const char *name)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].command;
    }
    return 0;
}

static void set_option(const char *name, const char *value, arguments *parsed)
{
    sm_error error;
    if (strcmp(name, "source") == 0)
        text_list_add(&parsed->sources, new_text("%s", value));
    else if (strcmp(name, "json") == 0)
        parsed->json = true;
    else if (strcmp(name, "quiet") == 0)
        parsed->quiet = true;
    else if (sm_settings_set(parsed->settings, name, value, &error) != SM_OK)
        quit(error.status == SM_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE, "%s", error.cause);
}

static void choose_command(const char *name, const bool *given, arguments *parsed)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(name, commands[i].name) != 0)
            continue;
        parsed->command = commands[i].command;
        if (parsed->path_count < commands[i].least_paths || parsed->path_count > commands[i].most_paths)
            quit(EXIT_USAGE, "%s takes %s", name, commands[i].wanted);
        for (size_t k = 0; k < option_count(); k++) {
            if (given[k] && !(option_at(k)->commands & parsed->command))
                quit(EXIT_USAGE, "--%s does not apply to %s", option_at(k)->name, name);
        }
        return;
    }
    if (strcmp(name, "help") == 0)
        answer('h', parsed->path_count ? command_called(parsed->paths[0]) : 0);
    quit(EXIT_USAGE, "unknown command '%s'; the commands are convert, head, index, info and verify", name);
}

void parse_arguments(int argc, char **argv, arguments *parsed)
{
    *parsed = (arguments){ .settings = sm_settings_new() };
    if (!parsed->settings)
        quit(EXIT_FAILURE, "out of memory");
    struct option *table = new_getopt_table();
    bool *given = memset(resize(NULL, option_count(), sizeof *given), 0, option_count());
    opterr = 0;
    for (int code; (code = getopt_long(argc, argv, "h", table, NULL)) != -1;) {
        if (code == 'h' || code == 'V')
            answer(code, command_called(argv[1]));
        if (code < FIRST_OPTION)
            refuse_option(refused_word(argc, argv));
        const sm_option *spec = option_at((size_t)(code - FIRST_OPTION));
        set_option(spec->name, spec->value ? optarg : NULL, parsed);
        given[code - FIRST_OPTION] = true;
    }
    if (optind >= argc)
        quit(EXIT_USAGE,
             "give a command: convert INPUT... OUTPUT, head FILE, index FILE.shp, info FILE or verify FILE");

    parsed->options = *sm_settings_options(parsed->settings);
    parsed->paths = argv + optind + 1;
    parsed->path_count = (size_t)(argc - optind - 1);
    sm_hide_secrets(argv[optind]); /* If the command was left out, this is the input. */
    choose_command(argv[optind], given, parsed);
    for (size_t i = 0; i < parsed->path_count; i++) {
        if (!*parsed->paths[i])
            quit(EXIT_USAGE, "a file name is empty");
        /* The name is not repeated, as it may hold a password. */
        const char *advice = advice_for_gdal_name(parsed->paths[i]);
        if (advice)
            quit(EXIT_USAGE, "a name is in GDAL's notation; here, %s", advice);
    }
    free(given);
    free(table);
}

void free_arguments(arguments *parsed)
{
    text_list_free(&parsed->sources);
    sm_settings_free(parsed->settings);
}
