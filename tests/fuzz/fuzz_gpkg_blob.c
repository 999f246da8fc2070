/* A GeoPackage's geometry blob, and what becomes of a sound one: written again, and taken to the plane and
 * back. The same bytes are also tried as each kind of text value. */
#include <stdlib.h>

#include "gpkg/blob.h"
#include "model/value.h"
#include "run/stages/make_valid_plane.h"

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void require_sound(sm_span wkb, sm_budget *budget)
{
    sm_error error;
    sm_buffer copy = sm_buffer_on(budget);
    require(sm_wkb_import(wkb, &copy, NULL, &error) == SM_OK && copy.size == wkb.size);
    sm_buffer_free(&copy);
}

static void try_geometry(sm_span wkb, int32_t srs_id, sm_budget *budget)
{
    sm_error error;
    sm_gpkg_blob blob;
    sm_box box = sm_wkb_box(wkb);
    for (int promote = 0; promote < 2; promote++) {
        uint8_t *bytes = malloc(wkb.size + SM_GPKG_BLOB_EXTRA);
        sm_span written = { bytes, sm_gpkg_blob_write(wkb, &box, srs_id, promote, bytes) };
        require(!sm_gpkg_blob_parse(written, &blob) && blob.srs_id == srs_id);
        require(promote || sm_span_equal(blob.wkb, wkb));
        require_sound(blob.wkb, budget);
        free(bytes);
    }
    sm_buffer flat = sm_buffer_on(budget), lifted = flat;
    sm_plane_lower(wkb, &flat);
    require_sound(sm_buffer_span(&flat), budget);
    require(sm_plane_lift(sm_buffer_span(&flat), wkb, &lifted, &error) == SM_OK);
    require_sound(sm_buffer_span(&lifted), budget);
    sm_buffer_free(&flat);
    sm_buffer_free(&lifted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sm_budget budget = { 0 };
    sm_buffer value = sm_buffer_on(&budget);
    sm_span bytes = { data, size };
    sm_gpkg_blob blob;
    sm_error error;
    if (!sm_gpkg_blob_parse(bytes, &blob) && sm_wkb_import(blob.wkb, &value, NULL, &error) == SM_OK)
        try_geometry(sm_buffer_span(&value), blob.srs_id, &budget);

    uint8_t slot[16];
    sm_value_parse(&(sm_field){ .type = SM_TYPE_TIMESTAMP, .scale = 9, .is_utc = true }, bytes, slot);
    sm_value_parse(&(sm_field){ .type = SM_TYPE_DECIMAL, .precision = 38, .scale = 4 }, bytes, slot);
    sm_value_parse_map(bytes, &value);
    sm_buffer_free(&value);
    return 0;
}
