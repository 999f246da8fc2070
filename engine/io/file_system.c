/* The file system as a container. */
#include "io/container.h"
#include "io/path.h"

/* To list a whole folder for each of its datasets would take time in the square of their number. */
#define MAX_SEARCHED 1000

typedef struct {
    sm_budget *budget;
    const char *folder;
    sm_entry_visitor *visit;
    void *context;
} listing;

static sm_status visit_name(void *context, const char *name, sm_error *error)
{
    const listing *here = context;
    char *path = sm_path_join(here->budget, here->folder, name);
    if (!path)
        return sm_fail_memory(error);
    sm_container_entry entry = { .name = path };
    if (sm_path_inspect(path, NULL) == SM_PATH_FOLDER)
        entry.kind = sm_path_is_link(path) ? SM_LISTED_LINKED_FOLDER : SM_LISTED_FOLDER;
    sm_status status = here->visit(here->context, &entry, error);
    if (status == SM_OK && entry.kind == SM_LISTED_FOLDER && !entry.is_skipped) {
        listing below = *here;
        below.folder = path;
        status = sm_path_list(path, visit_name, &below, error);
    }
    sm_free(here->budget, path);
    return status;
}

static sm_status list(const sm_container *self, sm_budget *budget, const char *folder,
                      sm_entry_visitor *visit, void *context, sm_error *error)
{
    (void)self;
    listing top = { .budget = budget, .folder = folder, .visit = visit, .context = context };
    return sm_path_list(folder, visit_name, &top, error);
}

static sm_status inspect(const sm_container *self, const char *name, sm_member_facts *facts, sm_error *error)
{
    (void)self, (void)error;
    *facts = (sm_member_facts){ 0 };
    facts->exists = sm_path_fingerprint(name, &facts->size, &facts->fingerprint);
    return SM_OK;
}

typedef enum { AS_GIVEN, LOWER, UPPER, CAPITALISED, LETTER_CASES } letter_case;

static void append_in_case(sm_buffer *path, sm_span text, letter_case wanted)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i], lower = byte | 0x20;
        bool is_upper = wanted == UPPER || (wanted == CAPITALISED && !i);
        if (wanted != AS_GIVEN && lower >= 'a' && lower <= 'z')
            byte = is_upper ? lower ^ 0x20 : lower;
        sm_buffer_byte(path, byte);
    }
}

typedef struct {
    sm_span folder; /* With its last slash, or empty. */
    sm_span stem;
    const char *extension;
    sm_buffer *found;
    size_t visited;
} search;

/* Tries each likely letter case. */
static bool probe(const search *s)
{
    for (letter_case of_stem = AS_GIVEN; of_stem < LETTER_CASES; of_stem++) {
        for (letter_case of_extension = LOWER; of_extension < LETTER_CASES; of_extension++) {
            s->found->size = 0;
            sm_buffer_append(s->found, s->folder.data, s->folder.size);
            append_in_case(s->found, s->stem, of_stem);
            sm_buffer_byte(s->found, '.');
            append_in_case(s->found, sm_span_of(s->extension + 1), of_extension);
            sm_buffer_format(s->found, "%s", "");
            if (!s->found->failed && sm_path_inspect((const char *)s->found->data, NULL) != SM_PATH_MISSING)
                return true;
        }
    }
    s->found->size = 0;
    return false;
}

static sm_status consider_name(void *context, const char *name, sm_error *error)
{
    (void)error;
    search *s = context;
    sm_span rest = sm_span_of(name), stem;
    if (++s->visited > MAX_SEARCHED)
        return SM_CANCELLED;
    if (!sm_span_take(&rest, s->stem.size, 1, &stem) || !sm_span_equal_any_case(stem, s->stem) ||
        !sm_span_is(rest, s->extension))
        return SM_OK;
    /* Folders list in no order, so ties go by name. */
    if (s->found->size && !sm_span_equal(stem, s->stem) &&
        strcmp(name, (const char *)s->found->data + s->folder.size) < 0)
        return SM_OK;
    s->found->size = 0;
    sm_buffer_format(s->found, "%.*s%s", (int)s->folder.size, (const char *)s->folder.data, name);
    return SM_OK;
}

static sm_status find(const sm_container *self, sm_sidecar_query query, sm_buffer *found, sm_error *error)
{
    (void)self;
    search s = { .folder = query.stem, .stem = query.stem, .extension = query.extension, .found = found };
    while (s.folder.size && s.folder.data[s.folder.size - 1] != '/')
        s.folder.size--;
    sm_span_take(&s.stem, s.folder.size, 1, &s.folder);
    if (probe(&s) || !query.is_thorough)
        return sm_buffer_status(found, error);
    char *folder = sm_copy_text(found->budget, s.folder.size ? s.folder : sm_span_of("."));
    sm_status status = folder ? sm_path_list(folder, consider_name, &s, error) : sm_fail_memory(error);
    sm_free(found->budget, folder);
    return status == SM_OK || s.visited > MAX_SEARCHED ? sm_buffer_status(found, error) : status;
}

static sm_status open_member(const sm_container *self, const char *name, sm_member *member, sm_error *error)
{
    (void)self;
    SM_TRY(sm_file_open(&member->file, member->space.budget, name, SM_FILE_READ, error));
    member->size = member->file.size;
    return SM_OK;
}

static const sm_container_ops ops = { .list = list, .inspect = inspect, .find = find, .open = open_member };

const sm_container sm_file_system = { .ops = &ops };
