#include "csv/csv.h"

sm_status sm_csv_delimiter_option(const sm_options *options, uint8_t *delimiter, sm_error *error)
{
    static const struct {
        const char *name;
        uint8_t character;
    } names[] = { { "\\t", '\t' },      { "tab", '\t' }, { "comma", ',' },
                  { "semicolon", ';' }, { "pipe", '|' }, { "space", ' ' } };
    *delimiter = 0;
    if (!options->delimiter)
        return SM_OK;
    sm_span given = sm_span_of(options->delimiter);
    if (given.size == 1 && given.data[0] < 0x80 && !strchr("\"\r\n", given.data[0]))
        *delimiter = given.data[0];
    for (size_t i = 0; i < SM_COUNT(names); i++)
        if (sm_span_is(given, names[i].name))
            *delimiter = names[i].character;
    if (!*delimiter)
        return sm_fail(error, SM_ERROR_USAGE, NULL,
                       "--delimiter takes one ASCII character other than a quote, or \"tab\", not \"%s\"",
                       SM_EXCERPT(given));
    return SM_OK;
}
