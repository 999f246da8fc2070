/* All the inputs that would share a name get longer ones, made from their own paths. So no input takes
 * over another's output when a later run lists them in another order. */
#include "names.h"

#include "shapemill.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* north/roads.shp is roads, north_roads, roads_shp, north_roads_shp, and at last roads-7. */
typedef enum { STEM, WITH_FOLDER, WITH_EXTENSION, WHOLE_PATH, NUMBERED } name_style;

typedef struct {
    char *name;
    name_style style;
    bool clashes;
} candidate;

static const char *last_part(const char *path, const char *end)
{
    while (end > path && end[-1] != '/')
        end--;
    return end;
}

static char *new_name(const input_list *inputs, size_t index, name_style style)
{
    const char *path = inputs->paths.items[index], *subfolder = inputs->subfolders.items[index];
    const char *end = path + strlen(path), *base = last_part(path, end);
    size_t stem_size = strlen(base);
    sm_format_of(base, &stem_size);
    if (style == STEM)
        return new_text("%s%.*s", subfolder, (int)stem_size, base);
    if (style == NUMBERED)
        return new_text("%s%.*s-%zu", subfolder, (int)stem_size, base, index + 1);

    const char *start = style == WHOLE_PATH ? path : base;
    if (style == WITH_FOLDER) {
        start = base > path ? last_part(path, base - 1) : base;
        end = base + stem_size;
    }
    while (start < base && strchr("./", *start))
        start++;
    char *name = new_text("%s%.*s", subfolder, (int)(end - start), start);
    for (char *mark = name + strlen(subfolder); (mark = strpbrk(mark, "./"));)
        *mark = '_';
    return name;
}

static int compare_names(const void *a, const void *b)
{
    return strcasecmp((*(candidate *const *)a)->name, (*(candidate *const *)b)->name);
}

static bool mark_clashes(candidate **sorted, size_t count)
{
    bool any = false;
    qsort(sorted, count, sizeof *sorted, compare_names);
    for (size_t i = 1; i < count; i++) {
        if (compare_names(&sorted[i - 1], &sorted[i]) == 0)
            any = sorted[i - 1]->clashes = sorted[i]->clashes = true;
    }
    return any;
}

text_list name_outputs(const input_list *inputs)
{
    size_t count = inputs->paths.count;
    candidate *candidates = resize(NULL, count, sizeof *candidates);
    candidate **sorted = resize(NULL, count, sizeof *sorted);
    for (size_t i = 0; i < count; i++) {
        candidates[i] = (candidate){ .name = new_name(inputs, i, STEM), .style = STEM };
        sorted[i] = &candidates[i];
    }
    while (mark_clashes(sorted, count)) {
        for (size_t i = 0; i < count; i++) {
            candidate *each = &candidates[i];
            if (each->clashes && each->style != NUMBERED) {
                free(each->name);
                each->name = new_name(inputs, i, ++each->style);
            }
            each->clashes = false;
        }
    }
    text_list names = { 0 };
    for (size_t i = 0; i < count; i++)
        text_list_add(&names, candidates[i].name);
    free(sorted);
    free(candidates);
    return names;
}
