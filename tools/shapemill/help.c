/* --help. The man page and the bash completion are made from this text. */
#include "help.h"

#include "options.h"

#include <stdio.h>
#include <string.h>

static const char usage[] =
    "Usage:\n"
    "  shapemill convert INPUT... OUTPUT [options]\n"
    "  shapemill head FILE [--limit N]\n"
    "  shapemill index FILE.shp\n"
    "  shapemill info FILE [--picture FILE.svg] [--json]\n"
    "  shapemill verify FILE [--source INPUT] [--json]\n"
    "  shapemill --help | --version\n"
    "\n"
    "Description:\n"
    "  Converts bulky vector data between the formats that --from and --to list, in flat memory.\n"
    "  head shows the first rows, info says what a file holds and whether it is fit to publish,\n"
    "  and verify checks it. index writes a shapefile's spatial index, FILE.qix.\n"
    "\n"
    "  Formats follow from extensions, and - is standard input or output. Several inputs are\n"
    "  merged into one OUTPUT file. An OUTPUT folder gets one file for each input.\n"
    "  An interrupted conversion resumes when the same command is run again.\n"
    "  Where an option lists choices, the first is the default; only --sort has none.\n";

static const char examples[] =
    "\n"
    "Examples:\n"
    "  shapemill convert roads.shp roads.parquet\n"
    "  shapemill convert parcels.zip parcels.parquet --sort hilbert --memory 16M\n"
    "  shapemill convert states/ out/ --to gpkg --crs EPSG:4326 --if-exists verify\n"
    "  shapemill convert - out.parquet --from csv --crs EPSG:4326 < buildings.csv.gz\n"
    "  shapemill head roads.shp --where \"lanes > 2\"\n"
    "  shapemill verify roads.parquet --source roads.shp\n"
    "\n"
    "Exit status:\n"
    "  0 done, 1 failed, 2 wrong usage.\n";

enum { HELP_COLUMN = 30 };

static void print_formats(bool written)
{
    for (size_t i = 0; sm_format_name(i, written); i++) {
        const char *joint = sm_format_name(i + 1, written) ? ", " : " or ";
        printf("%s%s", i ? joint : ": ", sm_format_name(i, written));
    }
}

void print_help(uint32_t topic)
{
    fputs(usage, stdout);
    const char *heading = NULL;
    for (size_t i = 0; i < option_count(); i++) {
        const sm_option *spec = option_at(i);
        heading = spec->heading ? spec->heading : heading;
        if (topic && !(spec->commands & topic))
            continue;
        if (heading)
            printf("\n%s:\n", heading);
        heading = NULL;
        int width = printf("  --%s%s%s", spec->name, spec->value ? " " : "", spec->value ? spec->value : "");
        if (width > HELP_COLUMN - 2) {
            putchar('\n');
            width = 0;
        }
        printf("%*s%s", HELP_COLUMN - width, "", spec->help);
        if (spec->value && strcmp(spec->value, "FORMAT") == 0)
            print_formats(strcmp(spec->name, "to") == 0);
        putchar('\n');
    }
    fputs(examples, stdout);
}
