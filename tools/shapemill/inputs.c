#include "inputs.h"

#include "shapemill.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool is_folder(const char *path)
{
    struct stat status;
    return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *format_called(const char *name)
{
    char *path = new_text("any.%s", name);
    const char *format = strpbrk(name, "./") ? NULL : sm_format_of(path, NULL);
    free(path);
    return format;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    return other && stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static void add_input(input_list *inputs, const char *path, const char *subfolder)
{
    text_list_add(&inputs->paths, new_text("%s", path));
    text_list_add(&inputs->subfolders, new_text("%s", subfolder));
}

static int is_visible(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return name[0] != '.' && strcmp(name, "__MACOSX") != 0 && !ends_with_any_case(name, ".partial");
}

static bool is_format(const char *format, const char *name)
{
    const char *called = format_called(name);
    return called && strcmp(called, format) == 0;
}

static bool is_wanted(const char *path, input_filter filter, bool in_output_folder)
{
    const char *format = sm_format_of(path, NULL);
    if (!format || (filter.from && !is_format(format, filter.from)))
        return false;
    return !(in_output_folder && filter.output_format && is_format(format, filter.output_format));
}

/* `root` and `subfolder` end in a slash. Links to folders are not followed, as they may form a loop. */
static void walk(const char *root, const char *subfolder, input_filter filter, input_list *inputs)
{
    char *folder = new_text("%s%s", root, subfolder);
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, alphasort);
    if (count < 0)
        quit(EXIT_FAILURE, "%s: cannot list the folder: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = new_text("%s%s", folder, entries[i]->d_name);
        struct stat status;
        if (is_same_file(path, filter.output)) {
            /* An earlier run's result. */
        } else if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
            char *deeper = new_text("%s/", path + strlen(root));
            walk(root, deeper, filter, inputs);
            free(deeper);
        } else if (is_wanted(path, filter, is_same_file(root, filter.output))) {
            add_input(inputs, path, subfolder);
        }
        free(path);
        free(entries[i]);
    }
    free(entries);
    free(folder);
}

static int compare_any_case(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

/* roads.dbf, roads.prj and roads.shp.xml belong to roads.shp. roads.csv does not. */
static bool is_sidecar(const char *path, char *const *sorted, size_t count)
{
    const char *dot = strrchr(path, '.');
    bool part_of_set = ends_with_any_case(path, ".dbf") || ends_with_any_case(path, ".shx");
    if (!dot || (sm_format_of(path, NULL) && !part_of_set))
        return false;
    const char *extension = ends_with_any_case(path, ".shp.xml") ? "" : ".shp";
    char *owner = new_text("%.*s%s", (int)(dot - path), path, extension);
    bool listed = bsearch(&owner, sorted, count, sizeof *sorted, compare_any_case) != NULL;
    free(owner);
    return listed;
}

static input_list without_sidecars(const input_list *all)
{
    size_t count = all->paths.count;
    char **sorted = memcpy(resize(NULL, count, sizeof *sorted), all->paths.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_any_case);
    input_list kept = { 0 };
    for (size_t i = 0; i < count; i++) {
        if (!is_sidecar(all->paths.items[i], sorted, count))
            add_input(&kept, all->paths.items[i], all->subfolders.items[i]);
    }
    free(sorted);
    return kept;
}

input_list find_inputs(char *const *paths, size_t count, input_filter filter)
{
    input_list all = { 0 };
    if (count == 0)
        return all;
    for (size_t i = 0; i < count; i++) {
        if (!is_folder(paths[i])) {
            add_input(&all, paths[i], "");
            continue;
        }
        size_t before = all.paths.count;
        char *root = new_text("%s%s", paths[i], ends_with_any_case(paths[i], "/") ? "" : "/");
        walk(root, "", filter, &all);
        free(root);
        if (all.paths.count == before)
            quit(EXIT_FAILURE, "%s: the folder holds no %s file", paths[i],
                 filter.from ? filter.from : "shapefile, zip, CSV, GeoJSON, Parquet or GeoPackage");
    }
    input_list inputs = without_sidecars(&all);
    free_inputs(&all);
    return inputs;
}

void free_inputs(input_list *inputs)
{
    text_list_free(&inputs->paths);
    text_list_free(&inputs->subfolders);
}
