#include "pmtiles/write/store.h"

static void forget_layers(sm_tile_store *store)
{
    for (size_t i = 0; i < store->layer_count; i++) {
        sm_free(store->budget, sm_tile_store_layer(store, i)->name);
        sm_free(store->budget, (void *)sm_tile_store_layer(store, i)->keys);
    }
    sm_buffer_free(&store->layer_list);
    store->layer_count = 0;
}

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

static sm_status load_layer(sm_tile_store *store, sm_span payload, sm_error *error)
{
    const sm_stored_layer *stored = (const void *)payload.data;
    sm_tile_layer *layer = (void *)sm_buffer_reserve(&store->layer_list, sizeof *layer);
    if (!layer)
        return sm_fail_memory(error);
    sm_span text = { payload.data + sizeof *stored, payload.size - sizeof *stored };
    *layer = (sm_tile_layer){ .statistics = stored->statistics,
                              .name = sm_copy_text(store->budget, text),
                              .keys = (const char **)sm_alloc_array(
                                  store->budget, (size_t)stored->field_count + 1, sizeof(char *)),
                              .key_count = (size_t)stored->field_count };
    store->layer_list.size += sizeof *layer;
    store->layer_count++;
    if (!layer->name || !layer->keys)
        return sm_fail_memory(error);
    layer->fields_json = next_text(layer->name);
    layer->recorded = next_text(layer->fields_json);
    for (size_t i = 0; i < layer->key_count; i++)
        layer->keys[i] = next_text(i ? layer->keys[i - 1] : layer->recorded);
    return SM_OK;
}

static sm_status load_entry(sm_tile_store *store, const sm_journal_entry *entry, sm_error *error)
{
    const void *payload = entry->payload.data;
    switch (sm_load_u64(payload)) {
    case SM_STORED_STAMP:
        store->stamp = ((const sm_stored_stamp *)payload)->stamp;
        store->stamp_end = store->layers_end = store->rows_end = entry->end;
        return SM_OK;
    case SM_STORED_ROWS:
        store->last_rows = *(const sm_stored_rows *)payload;
        store->rows_end = entry->end;
        return SM_OK;
    case SM_STORED_LAYER:
        store->layers_end = store->rows_end = entry->end;
        return load_layer(store, sm_buffer_span(&entry->payload), error);
    case SM_STORED_ZOOM:
        assert(store->zoom_count < SM_ZOOM_SLOTS);
        store->zooms[store->zoom_count] = *(const sm_stored_zoom *)payload;
        store->zoom_ends[store->zoom_count++] = entry->end;
        return SM_OK;
    default:
        return SM_OK;
    }
}

sm_status sm_tile_store_load(sm_tile_store *store, sm_error *error)
{
    forget_layers(store);
    sm_buffer empty = sm_buffer_on(store->budget);
    *store = (sm_tile_store){ .budget = store->budget, .journal = store->journal, .layer_list = empty };
    sm_journal_entry entry = { .payload = empty };
    sm_status status = SM_OK;
    for (bool found = true; found && status == SM_OK;) {
        status = sm_journal_next(store->journal, SM_ENTRY_WRITER, &entry, &found, error);
        if (status == SM_OK && found)
            status = load_entry(store, &entry, error);
    }
    sm_buffer_free(&entry.payload);
    return status;
}

sm_status sm_tile_store_append(sm_tile_store *store, const void *payload, size_t size, sm_error *error)
{
    return sm_journal_append(store->journal, SM_ENTRY_WRITER, (sm_span){ payload, size }, error);
}

sm_status sm_tile_store_next(const sm_tile_store *store, uint64_t tag, sm_journal_entry *entry, sm_span *rest,
                             sm_error *error)
{
    bool wants_rows = tag == SM_STORED_ROWS;
    size_t head = wants_rows ? sizeof(sm_stored_rows) : sizeof(sm_stored_entries);
    *rest = (sm_span){ NULL, 0 };
    if (!wants_rows)
        entry->end = SM_MAX(entry->end, store->rows_end);
    while (!wants_rows || entry->end < store->rows_end) {
        bool found;
        SM_TRY(sm_journal_next(store->journal, SM_ENTRY_WRITER, entry, &found, error));
        if (!found && wants_rows)
            return sm_fail(error, SM_ERROR_IO, NULL, "a temporary file was damaged while it was in use");
        if (!found)
            break;
        if (sm_load_u64(entry->payload.data) == tag) {
            *rest = (sm_span){ entry->payload.data + head, entry->payload.size - head };
            break;
        }
    }
    return SM_OK;
}

void sm_tile_store_close(sm_tile_store *store, bool remove)
{
    forget_layers(store);
    sm_journal_close(store->journal, remove);
    store->journal = NULL;
}
