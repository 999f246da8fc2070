/* Any text as an Arrow schema, with arrays to match. Each node is six lines: its format, its name, a key and
 * a value of metadata, its count of children or "d" for a dictionary, and bytes to fill its buffers from. A
 * consumer cannot know the sizes of buffers, so those are always large enough. */
#include <stdlib.h>

#include "base/span.h"
#include "run/arrow/abi.h"
#include "shapemill.h"

#define MAX_NODES 48
#define MAX_CHILDREN 5
#define MAX_TEXT 2048
#define ROWS 3
#define LENGTH 16
#define BUFFER_BYTES 1024

typedef struct {
    struct ArrowSchema schema, *schemas[MAX_CHILDREN];
    struct ArrowArray array, *arrays[MAX_CHILDREN];
    char metadata[MAX_TEXT + 16];
    uint8_t bytes[BUFFER_BYTES], offsets[BUFFER_BYTES];
    const void *buffers[4];
} node;

static node nodes[MAX_NODES];
static size_t node_count;
static bool is_given;

static const char *take_line(char **text)
{
    char *line = *text, *end = line + strcspn(line, "\n");
    *text = end + (*end != 0);
    *end = 0;
    return line;
}

static char *put_text(char *at, const char *text)
{
    sm_store_u32(at, (uint32_t)strlen(text));
    return stpcpy(at + 4, text);
}

static void fill_buffers(node *self, const char *seed)
{
    static const int64_t viewed_bytes = BUFFER_BYTES;
    const char *format = self->schema.format;
    size_t width = strpbrk(format, "ZUL") ? 8 : 4, seed_size = strlen(seed);
    for (size_t i = 0; i < BUFFER_BYTES; i++)
        self->bytes[i] = seed_size ? (uint8_t)seed[i % seed_size] : 0;
    for (size_t i = 1; i <= LENGTH; i++)
        self->offsets[i * width] = (uint8_t)(self->offsets[(i - 1) * width] + self->bytes[i] % 5);
    self->buffers[0] = seed_size % 2 ? self->bytes : NULL;
    self->buffers[1] = strchr("zZuUv+", format[0]) || seed_size % 3 ? self->offsets : self->bytes;
    self->buffers[2] = format[0] == '+' ? self->offsets : self->bytes;
    self->buffers[3] = &viewed_bytes;
}

/* NOLINTNEXTLINE(misc-no-recursion): there are few nodes. */
static node *take_node(char **text)
{
    node *self = memset(&nodes[node_count++], 0, sizeof *self);
    self->schema = (struct ArrowSchema){ .metadata = self->metadata, .children = self->schemas };
    self->schema.format = take_line(text);
    if (strncmp(self->schema.format, "w:", 2) == 0 &&
        strtol(self->schema.format + 2, NULL, 10) > BUFFER_BYTES / LENGTH)
        self->schema.format = "w:16";
    self->schema.name = take_line(text);
    self->schema.flags = strlen(self->schema.name) % 4 ? ARROW_FLAG_NULLABLE : 0;
    sm_store_u32(self->metadata, 1);
    char *value_at = put_text(self->metadata + 4, take_line(text));
    put_text(value_at, take_line(text));
    char children = *take_line(text);
    fill_buffers(self, take_line(text));
    self->array = (struct ArrowArray){ .length = self == nodes ? ROWS : LENGTH,
                                       .null_count = -1,
                                       .n_buffers = SM_COUNT(self->buffers),
                                       .buffers = self->buffers,
                                       .children = self->arrays };
    for (int i = 0; i < SM_MIN(children - '0', MAX_CHILDREN) && node_count < MAX_NODES; i++) {
        node *child = take_node(text);
        if (children == 'd') {
            self->schema.dictionary = &child->schema;
            self->array.dictionary = &child->array;
            break;
        }
        self->schemas[self->schema.n_children++] = &child->schema;
        self->arrays[self->array.n_children++] = &child->array;
    }
    return self;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *into)
{
    (void)stream;
    *into = nodes->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *into)
{
    (void)stream;
    *into = nodes->array;
    into->release = is_given ? NULL : release_array;
    is_given = true;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char copy[MAX_TEXT] = { 0 }, *text = copy;
    memcpy(copy, data, SM_MIN(size, MAX_TEXT - 1));
    node_count = 0;
    is_given = false;
    take_node(&text);
    struct ArrowArrayStream stream = { .get_schema = get_schema,
                                       .get_next = get_next,
                                       .release = release_stream };
    sm_options options = { .struct_size = sizeof options,
                           .threads = 1,
                           .to = "csv",
                           .flags = SM_SKIP_BAD_ROWS | (size % 2 ? SM_KEEP_STRUCTS : 0) };
    sm_write_arrow(&stream, "/dev/null", &options, NULL, NULL);
    return 0;
}
