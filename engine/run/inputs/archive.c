#include "run/inputs/archive.h"

#include "io/path.h"

#define MAX_LISTED 240 /* Bytes of layer names that an error has room for. */
#define MAX_SHOWN_NAME 400
#define COPY_BYTES (256 * SM_KIB)

#define FOR_EACH_MEMBER(member, archive)                                                                     \
    for (const sm_member *(member) = first_member(archive); (member); (member) = next_member(archive, member))

static const sm_member *first_member(const sm_archive *archive)
{
    return archive->members.size ? (const void *)archive->members.data : NULL;
}

static const sm_member *next_member(const sm_archive *archive, const sm_member *member)
{
    return (const uint8_t *)(member + 1) < archive->members.data + archive->members.size ? member + 1 : NULL;
}

static sm_span stem_of(const sm_archive *archive, const sm_member *member)
{
    return (sm_span){ (const uint8_t *)sm_member_name(archive, member), member->stem_size };
}

bool sm_archive_is_at(const char *path)
{
    return sm_name_ends_in(sm_span_of(path), ".zip,.shz") && sm_path_inspect(path, NULL) == SM_PATH_FILE;
}

/* ---- Listing ---- */

/* A member is another dataset, or lies in a folder that is one, as with a .gdb. */
static void warn_of_foreign(const sm_archive *archive, sm_span name)
{
    char shown[MAX_SHOWN_NAME];
    for (sm_span start = { name.data, 1 }; start.size <= name.size; start.size++)
        if ((start.size == name.size || name.data[start.size] == '/') &&
            sm_name_ends_in(start, SM_FOREIGN_EXTENSIONS)) {
            sm_job_warn(archive->job, SM_PASSED_OVER, sm_printable(start, shown, sizeof shown));
            return;
        }
    if (sm_name_ends_in(name, ".zip,.shz"))
        sm_job_warn(archive->job, "%s: %s is passed over; unpack the archive to read it", archive->file.path,
                    sm_printable(name, shown, sizeof shown));
}

static sm_rank rank_of(sm_span name, const sm_format *format)
{
    return sm_name_ends_in(name, ".shp")      ? SM_RANK_SHAPES
           : sm_name_ends_in(name, ".dbf")    ? SM_RANK_DBF
           : sm_name_ends_in(name, ".json")   ? SM_RANK_JSON
           : strcmp(format->name, "csv") == 0 ? SM_RANK_CSV
                                              : SM_RANK_SPATIAL;
}

static sm_status add_member(void *context, sm_span name, const sm_zip_entry *entry, sm_error *error)
{
    sm_archive *archive = context;
    sm_span last = sm_name_last_part(name);
    if (!last.size || sm_name_is_mac_litter(name) || memchr(name.data, 0, name.size))
        return SM_OK;
    sm_member member = { .name_at = archive->names.size, .entry = *entry };
    sm_buffer_append(&archive->names, name.data, name.size);
    sm_buffer_byte(&archive->names, 0);
    SM_TRY(sm_buffer_status(&archive->names, error));
    const char *text = sm_member_name(archive, &member);
    member.format =
        sm_name_ends_in(name, ".zip,.shz") ? NULL : sm_format_by_extension(text, &member.stem_size);
    if (!member.format && !archive->is_quiet)
        warn_of_foreign(archive, name);
    if (member.format && (!archive->from || member.format == archive->from)) {
        member.rank = rank_of(name, member.format);
    } else if (archive->from && archive->from->reads_pipes && sm_name_ends_in(name, ".txt,.dat") &&
               !sm_span_is((sm_span){ last.data, SM_MIN(last.size, 6) }, "readme")) {
        member =
            (sm_member){ member.name_at, name.size - strlen(".txt"), *entry, archive->from, SM_RANK_ANY };
    } else {
        archive->names.size = member.name_at;
        return SM_OK;
    }
    archive->first_rank = SM_MIN(archive->first_rank, member.rank);
    sm_buffer_append(&archive->members, &member, sizeof member);
    return sm_buffer_status(&archive->members, error);
}

sm_status sm_archive_open(sm_archive *archive, sm_job *job, const char *path, const sm_format *from,
                          bool is_quiet, sm_error *error)
{
    sm_buffer empty = sm_buffer_on(&job->budget);
    *archive = (sm_archive){ job, .from = from, empty, empty, SM_RANK_ANY, is_quiet };
    SM_TRY(sm_file_open(&archive->file, &job->budget, path, SM_FILE_READ, error));
    char magic[2] = { 0 };
    SM_TRY(
        sm_file_read_at(&archive->file, 0, magic, (size_t)SM_MIN(sizeof magic, archive->file.size), error));
    if (memcmp(magic, "PK", sizeof magic) != 0)
        return sm_fail(error, SM_ERROR_DATA, path, "it is not a zip archive; check what the file holds");
    return sm_zip_list(&archive->file, add_member, archive, error);
}

void sm_archive_close(sm_archive *archive)
{
    sm_file_close(&archive->file);
    sm_buffer_free(&archive->members);
    sm_buffer_free(&archive->names);
}

/* ---- Unpacking ---- */

sm_status sm_archive_unpack(sm_archive *archive, const sm_member *member, sm_file *copy, sm_error *error)
{
    sm_job *job = archive->job;
    sm_zip_member *packed = NULL;
    SM_TRY(sm_file_open_named_temporary(copy, &job->budget, job->temp_dir, error));
    uint8_t *bytes = sm_alloc(&job->budget, COPY_BYTES);
    sm_status status = bytes ? sm_zip_open(&archive->file, &member->entry, archive->file.path, &packed, error)
                             : sm_fail_memory(error);
    for (uint64_t done = 0, size = member->entry.size; status == SM_OK && done < size; done += COPY_BYTES) {
        sm_span step = { bytes, (size_t)SM_MIN(size - done, COPY_BYTES) };
        if ((status = sm_zip_read(packed, bytes, step.size, error)) == SM_OK &&
            (status = sm_file_write(copy, step, error)) == SM_OK)
            status = sm_job_progress(job, "unpacking", 0, (double)done / (double)size, error);
    }
    sm_zip_close(packed);
    sm_free(&job->budget, bytes);
    return status;
}

/* ---- Layers ---- */

/* Its stem, unless another dataset has that too, as roads.csv beside roads.shp. */
static sm_span layer_name(const sm_archive *archive, const sm_member *member)
{
    sm_span stem = stem_of(archive, member);
    if (member->rank > SM_RANK_DBF)
        FOR_EACH_MEMBER(other, archive)
    if (other != member && other->rank <= member->rank && other->stem_size == stem.size &&
        sm_span_equal_any_case(stem_of(archive, other), stem))
        return sm_span_of(sm_member_name(archive, member));
    return stem;
}

typedef struct {
    sm_layer_visitor *visit;
    void *context;
    sm_buffer name; /* A table's is its file's, a slash and its own. */
    size_t prefix;
} table_listing;

static sm_status visit_table(void *context, sm_span table, sm_error *error)
{
    table_listing *listing = context;
    listing->name.size = listing->prefix;
    sm_buffer_append(&listing->name, table.data, table.size);
    SM_TRY(sm_buffer_status(&listing->name, error));
    return listing->visit(listing->context, sm_buffer_span(&listing->name), error);
}

static sm_status list_tables(sm_archive *archive, const sm_member *member, table_listing listing,
                             sm_error *error)
{
    sm_file copy = { 0 };
    sm_buffer_format(&listing.name, "%s/", sm_member_name(archive, member));
    listing.prefix = listing.name.size;
    sm_status status = sm_archive_unpack(archive, member, &copy, error);
    if (status == SM_OK)
        status = member->format->reader->list_layers(archive->job, copy.path, visit_table, &listing, error);
    if (copy.path)
        sm_path_remove(copy.path);
    sm_file_close(&copy);
    sm_buffer_free(&listing.name);
    return status;
}

static bool has_tables(const sm_member *member)
{
    return member->format->reader && member->format->reader->list_layers;
}

static bool is_layer(const sm_archive *archive, const sm_member *member, sm_rank last_rank)
{
    return member->rank == archive->first_rank || (member->rank <= last_rank && member->rank != SM_RANK_DBF);
}

sm_status sm_archive_list_layers(sm_archive *archive, sm_rank last_rank, sm_layer_visitor *visit,
                                 void *context, sm_error *error)
{
    table_listing listing = { visit, context, sm_buffer_on(&archive->job->budget), 0 };
    FOR_EACH_MEMBER(member, archive)
    if (is_layer(archive, member, last_rank))
        SM_TRY(has_tables(member) ? list_tables(archive, member, listing, error)
                                  : visit(context, layer_name(archive, member), error));
    return SM_OK;
}

/* ---- Choosing ---- */

/* 0 if `layer` does not mean this member, and more for a closer match. */
static unsigned match(const sm_archive *archive, const sm_member *member, const char *layer)
{
    if (!layer)
        return member->rank == archive->first_rank;
    sm_span typed = sm_span_of(layer), name = sm_span_of(sm_member_name(archive, member));
    sm_span stem = stem_of(archive, member);
    unsigned by_rank = 2 * (SM_RANK_ANY + 1u - member->rank);
    if (typed.size > name.size && typed.data[name.size] == '/' && memcmp(layer, name.data, name.size) == 0)
        return by_rank + 1;
    if (sm_layer_is_called(stem, typed) || sm_layer_is_called(name, typed))
        return by_rank + (sm_span_equal(stem, typed) || sm_span_equal(name, typed));
    return has_tables(member) && archive->first_rank > SM_RANK_DBF; /* It may be one of those. */
}

static sm_status fail_to_choose(const sm_archive *archive, const char *layer, size_t matches, sm_error *error)
{
    char shown[MAX_SHOWN_NAME];
    sm_buffer listed = sm_buffer_on(&archive->job->budget);
    FOR_EACH_MEMBER(member, archive)
    if (listed.size <= MAX_LISTED && is_layer(archive, member, SM_RANK_CSV))
        sm_buffer_format(&listed, "%s%s", listed.size ? ", " : "",
                         sm_printable(layer_name(archive, member), shown, sizeof shown));
    const char *choices = listed.size ? (const char *)listed.data : "";
    if (!matches)
        sm_error_set(error, SM_ERROR_DATA, archive->file.path,
                     "it has no layer called %s; give --layer one of: %s", SM_EXCERPT(sm_span_of(layer)),
                     choices);
    else
        sm_error_set(error, SM_ERROR_DATA, archive->file.path,
                     "it holds %zu layers; pass --all-layers, or give --layer one of: %s", matches, choices);
    sm_status status = listed.failed ? sm_fail_memory(error) : SM_ERROR_DATA;
    sm_buffer_free(&listed);
    return status;
}

static void warn_of_others(const sm_archive *archive)
{
    char shown[MAX_SHOWN_NAME];
    FOR_EACH_MEMBER(member, archive)
    if (member->rank != archive->first_rank && is_layer(archive, member, SM_RANK_CSV))
        sm_job_warn(archive->job, "%s: %s is passed over; name it with --layer, or pass --all-layers",
                    archive->file.path,
                    sm_printable(sm_span_of(sm_member_name(archive, member)), shown, sizeof shown));
}

sm_status sm_archive_choose(sm_archive *archive, const char **layer, const sm_member **chosen,
                            sm_error *error)
{
    const sm_member *best = NULL;
    unsigned closest = 0;
    size_t matches = 0;
    *chosen = NULL;
    if (!archive->members.size && archive->from && archive->from->reads_pipes)
        return sm_fail(error, SM_ERROR_DATA, archive->file.path, "it holds no %s file", archive->from->name);
    FOR_EACH_MEMBER(member, archive)
    {
        unsigned closeness = match(archive, member, *layer);
        matches = closeness > closest ? 1 : matches + (closeness && closeness == closest);
        best = closeness > closest ? member : best;
        closest = SM_MAX(closest, closeness);
    }
    if (!*layer && !archive->is_quiet)
        warn_of_others(archive);
    if (best ? best->rank <= SM_RANK_DBF : archive->first_rank <= SM_RANK_DBF || !archive->members.size)
        return SM_OK;
    if (matches != 1)
        return fail_to_choose(archive, *layer, matches, error);
    *chosen = best;
    const char *name = sm_member_name(archive, best);
    size_t size = strlen(name);
    if (*layer && strncmp(*layer, name, size) == 0 && (*layer)[size] == '/')
        *layer += size + 1;
    return SM_OK;
}
