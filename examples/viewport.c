/* Lists the records of a shapefile that lie in a box, and marks the polygons that hold its centre.
 * It is quickest once `shapemill index` has been run.
 *
 *     cc viewport.c $(pkg-config --cflags --libs shapemill) -o viewport
 *     ./viewport parcels.shp 4.88 52.36 4.89 52.37
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <shapemill.h>

static void show_warning(void *context, const char *message)
{
    fprintf(context, "warning: %s\n", message);
}

static sm_status show_fields(sm_cursor *cursor, sm_error *error)
{
    for (size_t field = 0; sm_cursor_field(cursor, field); field++) {
        const char *text;
        size_t size;
        sm_status status = sm_cursor_text(cursor, field, &text, &size, error);
        if (status != SM_OK)
            return status;
        if (text)
            printf("  %s: %.*s\n", sm_cursor_field(cursor, field), (int)size, text);
    }
    return SM_OK;
}

static sm_status show_records(sm_cursor *cursor, const double box[4], sm_error *error)
{
    sm_status status = sm_cursor_search(cursor, box, error);
    while (status == SM_OK) {
        uint64_t index;
        const sm_record *record;
        status = sm_cursor_next(cursor, &index, &record, error);
        if (!record)
            break;
        bool holds_centre = sm_record_contains(record, (box[0] + box[2]) / 2, (box[1] + box[3]) / 2);
        printf("record %" PRIu64 ": %" PRIu32 " points%s\n", index, record->point_count,
               holds_centre ? ", at the centre" : "");
        status = show_fields(cursor, error);
    }
    return status;
}

static bool parse_box(char **words, double box[4])
{
    for (size_t i = 0; i < 4; i++) {
        char *end;
        box[i] = strtod(words[i], &end);
        if (end == words[i] || *end)
            return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    double box[4];
    if (argc != 6 || !parse_box(argv + 2, box)) {
        fprintf(stderr, "usage: %s FILE.shp WEST SOUTH EAST NORTH\n", argv[0]);
        return 2;
    }
    sm_options options = SM_OPTIONS_INIT;
    options.context = stderr;
    options.on_warning = show_warning;
    sm_catch_shrinking_inputs();

    sm_cursor *cursor;
    sm_error error;
    sm_status status = sm_cursor_open(argv[1], &options, &cursor, &error);
    if (status == SM_OK)
        status = show_records(cursor, box, &error);
    sm_cursor_close(cursor);
    if (status != SM_OK) {
        char message[1024];
        fprintf(stderr, "%s\n", sm_error_message(&error, message, sizeof message));
    }
    return status != SM_OK;
}
