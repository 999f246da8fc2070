/* What the parts of the reader share. */
#ifndef SM_GEOJSON_INPUT_H
#define SM_GEOJSON_INPUT_H

#include "geojson/feature.h"
#include "geojson/legacy_crs.h"
#include "geojson/names.h"
#include "geojson/splitter.h"
#include "model/reader.h"

#define SM_GEOJSON_TAG_ADVICE                                                                                \
    "name the columns you want with --columns, and keep the others with --rest-as-map tags"
#define SM_GEOJSON_TOO_MANY_KEYS                                                                             \
    "the features have more than %zu different properties, too many for a column "                           \
    "each: " SM_GEOJSON_TAG_ADVICE

typedef struct {
    sm_reader base;
    sm_geojson_splitter splitter;
    bool finished;

    /* From the options. */
    bool selects_columns; /* Only those that they name are wanted. */

    /* From the sample. */
    sm_geojson_code crs;  /* Empty under --crs, which overrules the input. */
    bool feature_owns_id; /* The column "id" is for the feature's id, and not for a property. */
    char other_id[32];    /* The column for whichever does not own it. */
    size_t properties_per_feature;

    /* From what is wanted. */
    sm_geojson_names fields; /* The first for each key. */
    size_t *twins;           /* For each field, the next one with the same key, or SIZE_MAX. */
    size_t rest;             /* The map's field, or SIZE_MAX. */
} sm_geojson_input;

typedef struct {
    sm_piece base;
    sm_buffer text;
    sm_buffer items; /* Of sm_geojson_item: the features. */
    sm_error damage; /* What ended the input after them, to be counted as a bad row. */

    /* The decoder's scratch. */
    sm_geojson_feature feature;
    sm_geojson_names rest_keys, wanted;
    sm_buffer filled, value;
} sm_geojson_piece;

/* Reads ahead to find the first columns and the CRS. The splitter is left where it was. */
sm_status sm_geojson_sample(sm_geojson_input *input, const sm_read_request *request, sm_error *error);

sm_status sm_geojson_decode(const sm_reader *reader, sm_piece *piece, sm_batch *batch, sm_error *error);

static inline sm_span sm_geojson_id_column(const sm_geojson_input *input)
{
    return sm_span_of(input->feature_owns_id ? "id" : input->other_id);
}

static inline sm_span sm_geojson_property_column(const sm_geojson_input *input, sm_span key)
{
    return input->feature_owns_id && sm_geojson_is(key, "id") ? sm_span_of(input->other_id) : key;
}

static inline bool sm_geojson_means_null(const sm_geojson_input *input, const sm_geojson_property *property)
{
    const char *null = input->base.job->options.null_text;
    return null && property->form == SM_FORM_STRING && sm_span_equal(property->text, sm_span_of(null));
}

#endif
