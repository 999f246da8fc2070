/* Draws a picture. Places are whole tenths of a pixel, which keeps the file small and out of the locale. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/number.h"
#include "io/output.h"
#include "io/path.h"
#include "run/look/picture.h"

enum {
    WIDTH = 8000,
    MARGIN = 200,
    HEADING = 950,
    FOOTING = 750,
    MAP_WIDTH = WIDTH - 2 * MARGIN,
    TALLEST_MAP = 6000
};

#define FEATURE_COLOUR "#334155"
#define SKIPPED_COLOUR "#2563eb"
#define READ_COLOUR "#ea580c"

typedef struct {
    const sm_picture *picture;
    const sm_description *info;
    sm_box extent;           /* Never empty. */
    double x_scale, y_scale; /* From its units to ours. */
    long left, height;       /* Of the map. */
    sm_box query;            /* An example. */
    sm_buffer text;
    sm_output *output;
} canvas;

static void fit(canvas *page)
{
    sm_box *box = &page->extent;
    *box = sm_box_is_empty(&page->picture->extent) ? (sm_box){ 0 } : page->picture->extent;
    double latitude = box->ymin / 2 + box->ymax / 2;
    double squeeze =
        page->info->schema.crs.is_geographic && fabs(latitude) < 85 ? cos(latitude * M_PI / 180) : 1;
    double width = (box->xmax - box->xmin) * squeeze, height = box->ymax - box->ymin;
    double units = SM_MAX(width / (double)MAP_WIDTH, height / (double)TALLEST_MAP);
    page->y_scale = units > 1e-300 ? 1 / units : 0;
    page->x_scale = page->y_scale * squeeze;
    page->left = MARGIN + lround(((double)MAP_WIDTH - width * page->y_scale) / 2);
    page->height = lround(height * page->y_scale);
}

/* Statistics may reach past the rows, even to infinity. */
static long x_of(const canvas *page, double x)
{
    return page->left +
           lround((fmin(fmax(x, page->extent.xmin), page->extent.xmax) - page->extent.xmin) * page->x_scale);
}

static long y_of(const canvas *page, double y)
{
    return HEADING +
           lround((page->extent.ymax - fmin(fmax(y, page->extent.ymin), page->extent.ymax)) * page->y_scale);
}

/* At the sampled feature with the lowest lot, so it is where the data is, but in no chosen place. */
static void place_query(canvas *page)
{
    const sm_sample *sample = &page->picture->sample;
    const sm_stroke *lowest = sm_sample_next(sample, NULL);
    for (const sm_stroke *stroke = lowest; stroke; stroke = sm_sample_next(sample, stroke))
        lowest = stroke->lot < lowest->lot ? stroke : lowest;
    double across = (page->extent.xmax - page->extent.xmin) * SM_QUERY_SIDE / 2;
    double down = (page->extent.ymax - page->extent.ymin) * SM_QUERY_SIDE / 2;
    page->query = lowest ? (sm_box){ lowest->xy[0] - across, lowest->xy[1] - down, lowest->xy[0] + across,
                                     lowest->xy[1] + down }
                         : SM_EMPTY_BOX;
}

static bool is_read(const canvas *page, const sm_picture_region *region)
{
    return !region->is_declared || sm_box_intersects(&region->box, &page->query);
}

static sm_status flush(canvas *page, sm_error *error)
{
    SM_TRY(sm_buffer_status(&page->text, error));
    SM_TRY(sm_output_write(page->output, sm_buffer_span(&page->text), error));
    page->text.size = 0;
    return SM_OK;
}

static void put_xml_text(const char *text, sm_buffer *into)
{
    char safe[64]; /* What fits on a line. */
    for (const char *at = sm_printable(sm_span_of(text), safe, sizeof safe); *at; at++) {
        if (strchr("<>&\"'", *at)) {
            sm_buffer_format(into, "&#%d;", *at);
        } else if (!strncmp(at, "\xEF\xBF\xBE", 3) ||
                   !strncmp(at, "\xEF\xBF\xBF", 3)) { /* XML has no such characters. */
            sm_buffer_byte(into, '?');
            at += 2;
        } else {
            sm_buffer_byte(into, (uint8_t)*at);
        }
    }
}

static void put_rounded(const char *before, double value, double scale, sm_buffer *into)
{
    sm_buffer_text(into, before);
    sm_buffer_double(into, round(value * scale) / scale + 0.0);
}

static double percent_read(const sm_buffer *stored)
{
    const sm_picture_region *regions = (const void *)stored->data;
    size_t count = stored->size / sizeof *regions;
    sm_box extent = SM_EMPTY_BOX;
    for (size_t i = 0; i < count; i++)
        if (regions[i].is_declared)
            sm_box_extend(&extent, &regions[i].box);
    double bytes = 0, bytes_read = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += (double)regions[i].bytes;
        bytes_read += (double)regions[i].bytes *
                      (regions[i].is_declared ? sm_query_chance(&regions[i].box, &extent) : 1);
    }
    return bytes > 0 ? 100 * bytes_read / bytes : 100;
}

static void put_shares(canvas *page)
{
    const sm_picture *picture = page->picture;
    const sm_picture_region *regions = sm_picture_regions(picture);
    size_t count = sm_picture_region_count(picture), declared = 0, read = 0;
    const char *kind = picture->is_dataset ? "file" : "row group";
    sm_buffer *text = &page->text;
    for (size_t i = 0; i < count; i++) {
        declared += regions[i].is_declared;
        read += is_read(page, &regions[i]);
    }
    sm_buffer_format(text, " in %zu %s%s", count, kind, count == 1 ? "" : "s");
    put_rounded(". A query reads ", percent_read(picture->is_dataset ? &picture->groups : &picture->regions),
                10, text);
    sm_buffer_text(text, declared ? "% of the bytes, on average." : "% of the bytes: there is no covering.");
    sm_buffer_format(text,
                     "</text>\n<text x='%d' y='%ld' font-size='140'>The black square is one query, for "
                     "0.25%% of the extent. "
                     "It %s the orange boxes, %zu of %zu.",
                     MARGIN, HEADING + page->height + 600, picture->is_dataset ? "opens" : "reads", read,
                     count);
}

static void put_captions(canvas *page)
{
    const sm_description *info = page->info;
    const sm_box *box = &page->picture->extent;
    sm_buffer *text = &page->text;
    sm_buffer_format(text, "<text x='%d' y='380' font-size='240' font-weight='bold'>", MARGIN);
    const char *name = sm_path_name(info->path), *file = *name ? sm_input_label(name) : info->path;
    put_xml_text(info->input.layer ? info->input.layer : file, text);
    sm_buffer_format(text, "</text>\n<text x='%d' y='720' font-size='160'>%" PRIu64 " row%s", MARGIN,
                     info->rows, info->rows == 1 ? "" : "s");
    if (sm_picture_region_count(page->picture) && !sm_box_is_empty(box))
        put_shares(page);
    sm_buffer_format(text, "</text>\n<text x='%d' y='%ld' font-size='140'>", MARGIN,
                     HEADING + page->height + 350);
    const double sides[] = { box->xmin, box->ymin, box->xmax, box->ymax };
    for (size_t i = 0; i < SM_COUNT(sides) && !sm_box_is_empty(box); i++)
        put_rounded(i ? ", " : "Extent: ", sides[i], fabs(sides[i]) < 1000 ? 1e4 : 1, text);
    sm_buffer_text(text, sm_box_is_empty(box) ? "No row has a place. CRS: " : ". CRS: ");
    put_xml_text(sm_crs_name(&info->schema.crs), text);
    sm_buffer_text(text, "</text>\n");
}

static void put_box(canvas *page, const sm_box *box, const char *attributes)
{
    if (sm_box_is_empty(box))
        return;
    long x = x_of(page, box->xmin), y = y_of(page, box->ymax);
    long width = x_of(page, box->xmax) - x, height = y_of(page, box->ymin) - y;
    sm_buffer_format(&page->text, "<rect x='%ld' y='%ld' width='%ld' height='%ld'%s/>\n", x, y,
                     SM_MAX(width, 1), SM_MAX(height, 1), attributes);
}

/* A step of no length shows as a dot. */
static void put_stroke(canvas *page, const sm_stroke *stroke)
{
    enum { SHORTEST_STEP = 8 };
    long x = 0, y = 0;
    size_t drawn = 0;
    for (const double *xy = stroke->xy; xy < stroke->xy + 2 * (size_t)stroke->count; xy += 2) {
        if (isnan(xy[0]) || isnan(xy[1]))
            continue;
        long across = x_of(page, xy[0]) - x, down = y_of(page, xy[1]) - y;
        if (drawn && labs(across) < SHORTEST_STEP && labs(down) < SHORTEST_STEP)
            continue;
        sm_buffer_format(&page->text, "%c%ld %ld", drawn++ ? 'l' : 'M', across, down);
        x += across;
        y += down;
    }
    sm_buffer_text(&page->text, drawn == 1 ? "h0" : "");
}

static sm_status put_features(canvas *page, sm_error *error)
{
    const sm_sample *sample = &page->picture->sample;
    sm_buffer_format(&page->text,
                     "<path stroke='" FEATURE_COLOUR
                     "' stroke-width='%d' stroke-linecap='round' stroke-linejoin='round' d='",
                     sample->strokes.size < 8 * SM_KIB ? 40 : 12); /* A few points must not be missed. */
    for (const sm_stroke *stroke = NULL; (stroke = sm_sample_next(sample, stroke));) {
        put_stroke(page, stroke);
        SM_TRY(flush(page, error));
    }
    sm_buffer_text(&page->text, "'/>\n");
    return SM_OK;
}

static sm_status put_regions(canvas *page, bool read, sm_error *error)
{
    const sm_picture_region *regions = sm_picture_regions(page->picture);
    sm_buffer_text(&page->text, read ? "<g stroke='" READ_COLOUR "' stroke-width='22'>\n"
                                     : "<g stroke='" SKIPPED_COLOUR "' stroke-width='12'>\n");
    for (size_t i = 0; i < sm_picture_region_count(page->picture); i++) {
        if (is_read(page, &regions[i]) == read)
            put_box(page, &regions[i].box, "");
        SM_TRY(flush(page, error));
    }
    sm_buffer_text(&page->text, "</g>\n");
    return SM_OK;
}

static sm_status draw(canvas *page, sm_error *error)
{
    fit(page);
    place_query(page);
    long height = HEADING + page->height + FOOTING;
    sm_buffer_format(&page->text,
                     "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%ld' viewBox='0 0 %d %ld' "
                     "font-family='sans-serif'>\n"
                     "<path d='M0 0H%dV%ldH0z' fill='white'/>\n",
                     WIDTH / 10, height / 10, WIDTH, height, WIDTH, height);
    put_captions(page);
    sm_buffer_text(&page->text, "<g fill='none'>\n");
    put_box(page, &page->picture->extent, " fill='#f1f5f9' stroke='#cbd5e1' stroke-width='10'");
    SM_TRY(put_features(page, error));
    SM_TRY(put_regions(page, false, error));
    SM_TRY(put_regions(page, true, error));
    if (sm_picture_region_count(page->picture))
        put_box(page, &page->query, " stroke='black' stroke-width='35'");
    sm_buffer_text(&page->text, "</g>\n</svg>\n");
    SM_TRY(flush(page, error));
    return sm_output_finish(page->output, error);
}

sm_status sm_picture_save(const sm_picture *picture, const sm_description *info, sm_error *error)
{
    sm_budget *budget = &info->job->budget;
    const char *path = info->job->options.picture;
    char *partial = sm_path_format(budget, "%s.partial", path);
    if (!partial)
        return sm_fail_memory(error);
    canvas page = { .picture = picture, .info = info, .text = sm_buffer_on(budget) };
    sm_status status = sm_output_open(budget, partial, &page.output, error);
    if (status == SM_OK)
        status = draw(&page, error);
    sm_output_close(page.output);
    if (status == SM_OK)
        status = sm_path_publish(budget, partial, path, true, error);
    if (status != SM_OK)
        sm_path_remove(partial);
    sm_buffer_free(&page.text);
    sm_free(budget, partial);
    return status;
}
