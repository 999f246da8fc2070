/* ours geometry|text|random FILE.shp
 * ours viewports FILE.shp BOXES */
#include <shapemill.h>

#include "race.h"

static sm_error error;

static void must(sm_status status)
{
    char message[1024];
    if (status != SM_OK) {
        fprintf(stderr, "%s\n", sm_error_message(&error, message, sizeof message));
        exit(1);
    }
}

static void take_shape(answer *seen, const sm_record *record)
{
    const char *xy = record->xy;
    uint64_t sum = 0;
    for (size_t i = 0; i < record->point_count; i++)
        sum += point_sum(xy + 16 * i, xy + 16 * i + 8);
    seen->sum += sum;
    seen->records++;
}

static answer read_records(sm_cursor *cursor, bool wants_text, bool jumps)
{
    size_t fields = 0;
    while (wants_text && sm_cursor_field(cursor, fields))
        fields++;
    answer seen = { 0 };
    uint64_t records = sm_cursor_count(cursor), state = 1;
    for (uint64_t i = 0; i < (jumps ? JUMPS : records); i++) {
        const sm_record *record;
        must(sm_cursor_read(cursor, jumps ? next_jump(&state, records) : i, &record, &error));
        take_shape(&seen, record);
        for (size_t field = 0; field < fields; field++) {
            const char *text;
            size_t size;
            must(sm_cursor_text(cursor, field, &text, &size, &error));
            seen.sum += text_sum(text, size);
        }
    }
    return seen;
}

static answer search(sm_cursor *cursor, const char *path)
{
    answer seen = { 0 };
    FILE *viewports = fopen(path, "rb");
    if (!viewports)
        exit(1);
    for (double box[4]; next_viewport(viewports, box);) {
        must(sm_cursor_search(cursor, box, &error));
        for (;;) {
            uint64_t index;
            const sm_record *record;
            must(sm_cursor_next(cursor, &index, &record, &error));
            if (!record)
                break;
            take_shape(&seen, record);
            seen.sum += index;
        }
    }
    fclose(viewports);
    return seen;
}

int main(int count, char **arguments)
{
    if (count < 3)
        return 2;
    const char *job = arguments[1];
    double began = now();
    sm_cursor *cursor;
    sm_catch_shrinking_inputs();
    must(sm_cursor_open(arguments[2], NULL, &cursor, &error));
    if (!strcmp(job, "viewports")) {
        began = now();
        return finish(began, search(cursor, arguments[3]));
    }
    return finish(began, read_records(cursor, !strcmp(job, "text"), !strcmp(job, "random")));
}
