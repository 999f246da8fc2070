#include "shapefile/set.h"

#include "io/path.h"

#define MAX_TEXT_FILE SM_MIB
#define MAX_LISTED 240 /* Bytes of layer names that an error has room for. */
#define MAX_SHOWN_NAME 400
#define EXTENSION_SIZE 4
#define MAX_VISITED 1000 /* Names that are searched for an unlikely spelling: one read of a folder. */

static const char *const extensions[SM_SHP_ROLES] = {
    ".shp", ".shx", ".dbf", ".prj", ".cpg", ".dbt", ".fpt"
};

typedef struct {
    sm_buffer name;
    sm_zip_entry entry;
    bool same_case;
} candidate;

/* One search through the names in an archive or a folder. */
typedef struct search search;
struct search {
    sm_job *job;
    sm_shp_set *set;
    const char *place; /* The archive or the folder. */
    const char *layer; /* The one that is wanted, or NULL. */
    void (*consider)(search *s, sm_span name, sm_shp_role role, const sm_zip_entry *entry);

    sm_shp_role layer_role; /* What counts as a layer: a .shp, or failing any, a .dbf. */
    size_t layers, matches;
    bool exact;
    bool quiet; /* Tables are not listed beside the shapes that they belong to. */
    sm_buffer listed, stem;

    candidate found[SM_SHP_ROLES];
    size_t visited;
    bool has_twin; /* Another set's name differs from ours only in case. */
};

static sm_span stem_of(sm_span name)
{
    return (sm_span){ name.data, name.size - EXTENSION_SIZE };
}

static sm_shp_role role_of(sm_span name)
{
    sm_shp_role role = SM_SHP;
    while (role < SM_SHP_ROLES &&
           (name.size < EXTENSION_SIZE ||
            !sm_span_is((sm_span){ name.data + stem_of(name).size, EXTENSION_SIZE }, extensions[role])))
        role++;
    return role;
}

/* Makes `text` the buffer's content, with a NUL after it. */
static void keep(sm_buffer *buffer, sm_span text)
{
    buffer->size = 0;
    sm_buffer_format(buffer, "%.*s", (int)text.size, (const char *)text.data);
}

static sm_status visit_member(void *context, sm_span name, const sm_zip_entry *entry, sm_error *error)
{
    search *s = context;
    sm_shp_role role = role_of(name);
    if (role < SM_SHP_ROLES)
        s->consider(s, name, role, entry);
    return sm_buffer_status(&s->stem, error);
}

static sm_status visit_file(void *context, const char *name, sm_error *error)
{
    return visit_member(context, sm_span_of(name), &(sm_zip_entry){ 0 }, error);
}

static sm_status visit_all(search *s, sm_error *error)
{
    if (s->set->archive.path)
        return sm_zip_list(&s->set->archive, visit_member, s, error);
    return sm_path_list(s->place, visit_file, s, error);
}

static bool is_called(sm_span name, const char *wanted)
{
    return sm_layer_is_called(stem_of(name), sm_span_of(wanted));
}

static void consider_layer(search *s, sm_span name, sm_shp_role role, const sm_zip_entry *entry)
{
    (void)entry;
    if (role != s->layer_role || sm_name_is_mac_litter(name))
        return;
    char shown[MAX_SHOWN_NAME];
    if (!s->quiet && s->listed.size <= MAX_LISTED)
        sm_buffer_format(&s->listed, "%s%s", s->layers ? ", " : "",
                         sm_printable(stem_of(name), shown, sizeof shown));
    s->layers += !s->quiet;
    const char *wanted = s->layer;
    if (s->exact || (wanted && !is_called(name, wanted)))
        return;
    s->exact = wanted && sm_span_equal(stem_of(name), sm_span_of(wanted));
    s->matches = s->exact ? 1 : s->matches + 1;
    keep(&s->stem, stem_of(name));
}

static sm_status choose_layer(search *s, sm_error *error)
{
    const char *wanted = s->layer;
    s->consider = consider_layer;
    SM_TRY(visit_all(s, error));
    if (!s->matches) {
        s->layer_role = SM_DBF;
        s->quiet = s->layers > 0;
        SM_TRY(visit_all(s, error));
    }
    if (s->listed.size > MAX_LISTED)
        sm_buffer_format(&s->listed, " ... (shapemill info lists them all)");
    SM_TRY(sm_buffer_status(&s->listed, error));
    const char *choices = (const char *)s->listed.data;
    if (s->matches == 1)
        return SM_OK;
    if (!s->layers)
        return sm_fail(error, SM_ERROR_DATA, s->place,
                       "there is no .shp or .dbf in it, nor any other format that shapemill reads; if it "
                       "holds other archives, unpack it first");
    if (wanted && !s->matches)
        return sm_fail(error, SM_ERROR_DATA, s->place, "it has no layer called %s; give --layer one of: %s",
                       SM_EXCERPT(sm_span_of(wanted)), choices);
    return sm_fail(error, SM_ERROR_DATA, s->place,
                   "it holds %zu layers; pass --all-layers, or give --layer one of: %s", s->layers, choices);
}

static void consider_part(search *s, sm_span name, sm_shp_role role, const sm_zip_entry *entry)
{
    if (!sm_span_is(stem_of(name), (const char *)s->stem.data))
        return;
    candidate *found = &s->found[role];
    bool same_case = sm_span_equal(stem_of(name), sm_buffer_span(&s->stem));
    s->has_twin |= role == SM_SHP && found->name.size && same_case != found->same_case;
    /* Folders list in no order, so ties go by name, to lower case. */
    if (found->name.size &&
        (same_case != found->same_case ? found->same_case
                                       : memcmp(name.data, found->name.data, name.size) < 0))
        return;
    keep(&found->name, name);
    found->entry = *entry;
    found->same_case = same_case;
}

static sm_status open_part(search *s, sm_shp_role role, sm_error *error)
{
    const candidate *found = &s->found[role];
    SM_TRY(sm_buffer_status(&found->name, error));
    if (!found->name.size || (s->has_twin && !found->same_case))
        return SM_OK;
    sm_shp_part *part = &s->set->parts[role];
    const char *name = (const char *)found->name.data;
    part->job = s->job;
    part->path = strcmp(s->place, ".") ? sm_path_format(&s->job->budget, "%s/%s", s->place, name)
                                       : sm_path_format(&s->job->budget, "%s", name);
    if (!part->path)
        return sm_fail_memory(error);
    if (s->set->archive.path) {
        part->size = found->entry.size;
        return sm_zip_open(&s->set->archive, &found->entry, part->path, &part->packed, error);
    }
    if (sm_path_inspect(part->path, NULL) == SM_PATH_OTHER)
        return sm_fail(error, SM_ERROR_DATA, part->path, "it is a pipe or a device; save it as a file first");
    SM_TRY(sm_file_open(&part->file, &s->job->budget, part->path, SM_FILE_READ, error));
    part->size = part->file.size;
    return SM_OK;
}

static void probe(search *s, sm_shp_role role, sm_buffer *path)
{
    if (sm_path_probe(s->place, sm_buffer_span(&s->stem), extensions[role] + 1, path))
        consider_part(s, sm_span_of(sm_path_name((const char *)path->data)), role, &(sm_zip_entry){ 0 });
}

static sm_status visit_early_file(void *context, const char *name, sm_error *error)
{
    search *s = context;
    return ++s->visited > MAX_VISITED ? SM_CANCELLED : visit_file(context, name, error);
}

/* To list a whole folder for each of its shapefiles would take time in the square of their number. */
static sm_status find_in_folder(search *s, sm_error *error)
{
    sm_buffer path = sm_buffer_on(&s->job->budget);
    bool is_usual = true;
    for (sm_shp_role role = SM_SHP; role < SM_SHP_ROLES; role++) {
        probe(s, role, &path);
        is_usual &= s->found[role].name.size ? s->found[role].same_case : role > SM_PRJ;
    }
    sm_status status = sm_buffer_status(&path, error);
    sm_buffer_free(&path);
    if (status == SM_OK && !is_usual)
        status = sm_path_list(s->place, visit_early_file, s, error);
    return s->visited > MAX_VISITED ? SM_OK : status;
}

static sm_status open_parts(search *s, sm_error *error)
{
    s->consider = consider_part;
    SM_TRY(sm_buffer_status(&s->stem, error));
    SM_TRY(s->set->archive.path ? visit_all(s, error) : find_in_folder(s, error));
    for (sm_shp_role role = SM_SHP; role < SM_SHP_ROLES; role++)
        SM_TRY(open_part(s, role, error));
    if (!s->set->parts[SM_SHP].path && s->set->parts[SM_SHX].path && s->set->parts[SM_DBF].path)
        sm_job_warn(s->job, "%s/%s.shp is missing, so there is no geometry", s->place,
                    SM_EXCERPT(sm_buffer_span(&s->stem)));
    if (!s->set->parts[SM_SHP].path && !s->set->parts[SM_DBF].path)
        return sm_fail(error, SM_ERROR_DATA, s->place, "there is no .shp or .dbf called %s",
                       SM_EXCERPT(sm_buffer_span(&s->stem)));
    return SM_OK;
}

/* Leaves the archive open if `path` is one. */
static sm_status detect_archive(search *s, const char *path, sm_error *error)
{
    sm_file *file = &s->set->archive;
    SM_TRY(sm_file_open(file, &s->job->budget, path, SM_FILE_READ, error));
    if (file->is_stream)
        return sm_fail(error, SM_ERROR_USAGE, path, "a shapefile cannot be read from a pipe; save it first");
    char magic[2] = { 0 };
    SM_TRY(sm_file_read_at(file, 0, magic, (size_t)SM_MIN(sizeof magic, file->size), error));
    if (!memcmp(magic, "PK", 2))
        return SM_OK;
    sm_file_close(file);
    if (role_of(sm_span_of(path)) == SM_SHP_ROLES)
        return sm_fail(error, SM_ERROR_DATA, path,
                       "it is not a zip archive, and is not named .shp or .dbf; check what the file holds");
    return SM_OK;
}

static sm_status open_set(search *s, const char *path, char **folder, sm_error *error)
{
    bool is_folder = sm_path_inspect(path, NULL) == SM_PATH_FOLDER;
    if (!is_folder)
        SM_TRY(detect_archive(s, path, error));
    if (is_folder || s->set->archive.path) {
        SM_TRY(choose_layer(s, error));
        return open_parts(s, error);
    }
    sm_span name = sm_span_of(sm_path_name(path));
    const char *wanted = s->layer;
    if (wanted && !is_called(name, wanted))
        return sm_fail(error, SM_ERROR_DATA, path, "it has no layer called %s; leave out --layer",
                       SM_EXCERPT(sm_span_of(wanted)));
    s->place = *folder = sm_path_folder(&s->job->budget, path);
    if (!*folder)
        return sm_fail_memory(error);
    keep(&s->stem, stem_of(name));
    return open_parts(s, error);
}

sm_status sm_shp_set_open(sm_shp_set *set, sm_job *job, const char *path, const char *layer, sm_error *error)
{
    search s = { .job = job, .set = set, .place = path, .layer = layer };
    s.listed = s.stem = sm_buffer_on(&job->budget);
    for (size_t role = 0; role < SM_SHP_ROLES; role++)
        s.found[role].name = sm_buffer_on(&job->budget);
    char *folder = NULL;
    sm_status status = open_set(&s, path, &folder, error);
    for (size_t role = 0; role < SM_SHP_ROLES; role++)
        sm_buffer_free(&s.found[role].name);
    sm_buffer_free(&s.listed);
    sm_buffer_free(&s.stem);
    sm_free(&job->budget, folder);
    return status;
}

sm_status sm_shp_set_read_text(sm_shp_set *set, sm_shp_role role, sm_buffer *into, sm_error *error)
{
    sm_shp_part *part = &set->parts[role];
    if (!part->size)
        return SM_OK;
    if (part->size > MAX_TEXT_FILE)
        return sm_fail(error, SM_ERROR_UNSUPPORTED, part->path,
                       "it is larger than 1 MiB, which no %s is; replace or remove it", extensions[role]);
    uint8_t *to = sm_buffer_reserve(into, (size_t)part->size);
    if (!to)
        return sm_fail_memory(error);
    SM_TRY(sm_shp_part_read(part, 0, to, (size_t)part->size, error));
    into->size += (size_t)part->size;
    return SM_OK;
}

uint64_t sm_shp_set_stamp(const sm_shp_set *set)
{
    if (set->archive.path)
        return sm_file_stamp(&set->archive, 0);
    uint64_t stamp = 0;
    for (size_t role = 0; role < SM_SHP_ROLES; role++)
        if (set->parts[role].path)
            stamp = sm_file_stamp(&set->parts[role].file, stamp);
    return stamp;
}

sm_status sm_shp_set_finish(sm_shp_set *set, sm_error *error)
{
    for (size_t role = SM_SHP; role <= SM_DBF; role++)
        SM_TRY(sm_shp_part_finish(&set->parts[role], error));
    return set->archive.path ? sm_file_check_unchanged(&set->archive, error) : SM_OK;
}

void sm_shp_set_close(sm_shp_set *set)
{
    for (size_t role = 0; role < SM_SHP_ROLES; role++)
        sm_shp_part_close(&set->parts[role]);
    sm_file_close(&set->archive);
}
