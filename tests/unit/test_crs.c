#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

#include "model/crs.h"

#define DEGREES "PRIMEM[\"Greenwich\",0.0],UNIT[\"Degree\",0.0174532925199433]"
#define GEOGCS(name, datum, figure)                                                                          \
    "GEOGCS[\"" name "\",DATUM[\"" datum "\",SPHEROID[\"S\"," figure "]]," DEGREES "]"
#define WGS84 GEOGCS("GCS_WGS_1984", "D_WGS_1984", "6378137.0,298.257223563")
#define GRS80 "6378137.0,298.257222101"
#define NAD83 GEOGCS("GCS_North_American_1983", "D_North_American_1983", GRS80)
#define P(name, value) ",PARAMETER[\"" name "\"," #value "]"
#define METRES ",UNIT[\"Meter\",1.0]"
#define US_FEET ",UNIT[\"Foot_US\",0.3048006096012192]"
#define PROJCS(name, base, method, rest) "PROJCS[\"" name "\"," base ",PROJECTION[\"" method "\"]" rest "]"
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are string literals, to be joined. */
#define UTM(base, meridian, unit)                                                                            \
    PROJCS("NAD_1983_UTM_Zone_18N", base, "Transverse_Mercator",                                             \
           P("False_Easting", 500000.0) P("Central_Meridian", meridian) P("Scale_Factor", 0.9996) unit)
/* NOLINTEND(bugprone-macro-parentheses) */
#define UTM_18 UTM(NAD83, -75.0, METRES)
#define NAVD88(direction)                                                                                    \
    "VERTCS[\"NAVD_1988\",VDATUM[\"North_American_Vertical_Datum_1988\"]" P("Vertical_Shift", 0.0)           \
        P("Direction", direction) METRES "]"

static sm_job job;
static sm_crs crs;
static sm_error error;
static char warning[1024];

static void note_warning(void *context, const char *message)
{
    (void)context;
    snprintf(warning, sizeof warning, "%s", message);
}

static int nothing_leaked(void **state)
{
    (void)state;
    sm_crs_free(&job.budget, &crs);
    return job.budget.used != 0;
}

static const char *code_found(void)
{
    static char code[40];
    snprintf(code, sizeof code, "%s:%s", crs.authority, crs.code);
    return !crs.projjson ? "unknown" : crs.code[0] ? code : "custom";
}

static void start_again(void)
{
    sm_crs_free(&job.budget, &crs);
    job.options.on_warning = note_warning;
    memset(job.warnings, 0, sizeof job.warnings);
    warning[0] = 0;
}

static const char *identify_bytes(const void *text, size_t size)
{
    start_again();
    assert_int_equal(sm_crs_from_wkt(&job, (sm_span){ text, size }, "a.prj", &crs, &error), SM_OK);
    return code_found();
}

static const char *identify(const char *text)
{
    return identify_bytes(text, strlen(text));
}

static const char *from_option(const char *text)
{
    start_again();
    return sm_crs_from_option(&job, "--crs", text, &crs, &error) == SM_OK ? code_found() : "refused";
}

static void assert_holds(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("%s is not in %s", part, text ? text : "NULL");
}

static void names_find_their_codes(void **state)
{
    (void)state;
    assert_string_equal(identify(WGS84), "EPSG:4326");
    assert_true(crs.is_geographic);
    assert_string_equal(identify(UTM_18), "EPSG:26918");
    assert_string_equal(crs.name, "NAD83 / UTM zone 18N");
    assert_string_equal(crs.wkt, UTM_18);
    assert_false(crs.is_geographic);
    assert_string_equal(warning, "");
    assert_string_equal(identify(GEOGCS("WGS84(DD)", "WGS84", "6378137,298.257223563")), "EPSG:4326");
    assert_string_equal(identify(PROJCS("World_Robinson", WGS84, "Robinson", METRES)), "ESRI:54030");
    assert_string_equal(identify(PROJCS("WGS_84_World_Mercator", WGS84, "Mercator", METRES)), "EPSG:3395");
}

static void a_name_that_epsg_has_since_changed_finds_its_code(void **state)
{
    (void)state;
    const char *british =
        PROJCS("OSGB_1936_British_National_Grid",
               GEOGCS("GCS_OSGB 1936", "D_OSGB_1936", "6377563.396,299.3249646"), "Transverse_Mercator",
               P("latitude_of_origin", 49) P("central_meridian", -2) P("scale_factor", 0.9996012717)
                   P("false_easting", 400000) P("false_northing", -100000) METRES);
    assert_string_equal(identify(british), "EPSG:27700");
    const char *french =
        PROJCS("RGF93_Lambert_93", GEOGCS("GCS_RGF93", "D_RGF_1993", GRS80), "Lambert_Conformal_Conic",
               P("standard_parallel_1", 49) P("standard_parallel_2", 44) P("latitude_of_origin", 46.5)
                   P("central_meridian", 3) P("false_easting", 700000) P("false_northing", 6600000) METRES);
    assert_string_equal(identify(french), "EPSG:2154");
}

static void an_edited_definition_loses_its_code(void **state)
{
    (void)state;
    assert_string_equal(identify(UTM(NAD83, -75.001, METRES)), "custom");
    assert_holds(crs.projjson, "\"value\":-75.001");
    assert_holds(crs.projjson, "\"code\":4269");
    assert_string_equal(identify(UTM(NAD83, -75.0, US_FEET)), "custom");
    assert_string_equal(identify(UTM(NAD83, -75.0, P("Latitude_Of_Origin", 1.0) METRES)), "custom");
    assert_string_equal(identify(UTM(GEOGCS("G", "D_North_American_1983_HARN", GRS80), -75.0, METRES)),
                        "EPSG:3748"); /* These are the very parameters of another. */
    assert_string_equal(identify(UTM(GEOGCS("G", "D_Mine", GRS80), -75.0, METRES)), "custom");
    assert_string_equal(identify(GEOGCS("GCS_WGS_1984", "D_WGS_1984", "6371000,0")), "custom");
    assert_string_equal(identify(UTM(NAD83, -81.0, METRES ",AUTHORITY[\"EPSG\",\"26918\"]")), "EPSG:26917");
}

static void a_stated_code_is_taken_when_the_numbers_agree(void **state)
{
    (void)state;
    assert_string_equal(
        identify(UTM(GEOGCS("G", "Mine", GRS80), -75.0, METRES ",AUTHORITY[\"EPSG\",\"26918\"]")),
        "EPSG:26918");
    assert_string_equal(identify("GEOGCRS[\"x\",DATUM[\"y\",ELLIPSOID[\"z\"," GRS80 "]],CS[ellipsoidal,2],"
                                 "AXIS[\"lat\",north],AXIS[\"lon\",east],"
                                 "ANGLEUNIT[\"degree\",0.0174532925199433],ID[\"EPSG\",4283]]"),
                        "EPSG:4283");
}

static void web_mercator_is_told_from_mercator(void **state)
{
    (void)state;
    assert_string_equal(
        identify(PROJCS("WGS_84_Pseudo_Mercator", WGS84, "Mercator", P("standard_parallel_1", 0.0) METRES)),
        "EPSG:3857");
    identify(PROJCS("Google", WGS84, "Mercator_1SP", P("semi_minor", 6378137.0) METRES));
    assert_holds(crs.projjson, "Pseudo Mercator");
    identify(PROJCS("Mine", WGS84, "Mercator_1SP", P("semi_minor", 6356752.314245179) METRES));
    assert_holds(crs.projjson, "Mercator (variant A)");
}

static void files_are_read_as_people_save_them(void **state)
{
    (void)state;
    assert_string_equal(identify("\xef\xbb\xbf" UTM_18 "\r\n\x1a"), "EPSG:26918");
    assert_string_equal(crs.wkt, UTM_18);
    assert_string_equal(identify("geogcs (\"gcs_wgs_1984\",\r\n\tdatum (\"d_wgs_1984\",\r\n"
                                 "spheroid(\"wgs_1984\", 6.378137E6 , 298.257223563), towgs84(0,0,0)),\n"
                                 "primem(\"greenwich\", 0), unit(\"degree\", 0.01745329))"),
                        "EPSG:4326");
    char wide[2 * sizeof WGS84 + 2] = "\xff\xfe";
    for (size_t i = 0; i < sizeof WGS84; i++)
        wide[2 + 2 * i] = WGS84[i];
    assert_string_equal(identify_bytes(wide, sizeof wide), "EPSG:4326");
    assert_string_equal(identify("EPSG:2263\n"), "EPSG:2263");
    assert_string_equal(identify(GEOGCS("R\xe9seau (a]", "Mine", GRS80)), "custom");
    assert_string_equal(crs.name, "R\xef\xbf\xbdseau (a]");
    assert_string_equal(identify(" \r\n"), "unknown");
    assert_null(crs.wkt);
    assert_string_equal(warning, "");
}

static void arcinfo_keywords_are_read(void **state)
{
    (void)state;
    assert_string_equal(identify("Projection GEOGRAPHIC\r\nDatum NAD27\r\nUnits DD\r\nParameters\r\n"),
                        "EPSG:4267");
    assert_string_equal(identify("Projection UTM\nZone 10\nDatum NAD83\nUnits METERS\nParameters\n"),
                        "EPSG:26910");
    assert_string_equal(identify("Projection UTM\nZone 33\nDatum WGS84\nUnits METERS\nYshift 10000000.0\n"),
                        "EPSG:32733");
    identify(
        "Projection ALBERS\nDatum NAD83\nUnits METERS\nParameters\n 29 30 0.000 /* 1st standard parallel\n"
        " 45 30 0.000 /* 2nd\n-96 15 0.000 /* central meridian\n 23 0 0.000\n0.0 /* false easting\n7.0\n");
    assert_holds(crs.projjson, "\"Longitude of false origin\",\"value\":-96.25,");
    assert_holds(crs.projjson, "\"Northing at false origin\",\"value\":7,");
    assert_string_equal(identify("Projection STATEPLANE\nFipszone 3104\nDatum NAD83\nUnits FEET\n"),
                        "unknown");
}

static void heights_make_a_compound(void **state)
{
    (void)state;
    assert_string_equal(identify(NAD83 "," NAVD88(1.0)), "EPSG:5498");
    assert_true(crs.is_geographic);
    assert_string_equal(identify("COMPD_CS[\"Mine\"," NAD83 "," NAVD88(1.0) "]"), "EPSG:5498");
    assert_string_equal(identify(UTM_18 ",\n" NAVD88(1.0)), "custom");
    assert_string_equal(crs.name, "NAD83 / UTM zone 18N + NAVD88 height");
    assert_holds(crs.projjson, "\"code\":5703");
    identify(UTM_18 "," NAVD88(-1.0));
    assert_holds(crs.projjson, "\"direction\":\"down\"");
    assert_string_equal(identify(WGS84 ",VERTCS[\"WGS_1984\",DATUM[\"D_WGS_1984\"]" METRES "]"), "EPSG:4326");
}

static void a_shift_is_kept_for_an_unknown_datum(void **state)
{
    (void)state;
    char *wkt;
    identify(
        "GEOGCS[\"Mine\",DATUM[\"Mine\",SPHEROID[\"S\",6378388,297],TOWGS84[-87,-98,-121,0,0,0.5,2]]," DEGREES
        "]");
    assert_holds(crs.projjson, "\"BoundCRS\"");
    assert_string_equal(crs.name, "Mine");
    assert_true(crs.is_geographic);
    assert_int_equal(sm_crs_to_wkt(&job, &crs, &wkt, &error), SM_OK);
    assert_holds(wkt, "TOWGS84[-87,-98,-121,0,0,0.5,2]");
    sm_free(&job.budget, wkt);
}

static void what_cannot_be_translated_is_kept_with_a_warning(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { PROJCS("A", WGS84, "Unheard_Of", METRES), "its projection" },
        { PROJCS("A", WGS84, "Robinson", P("Twist", 3.0) METRES), "its projection" },
        { PROJCS("A", WGS84, "Albers", P("Standard_Parallel_1", 30.0) METRES), "its projection" },
        { PROJCS("A", WGS84, "Mercator_Auxiliary_Sphere", P("Auxiliary_Sphere_Type", 2.0) METRES),
          "its projection" },
        { PROJCS("A", WGS84, "Robinson", ",PARAMETER[\"Central_Meridian\",10,5]" METRES), "not a number" },
        { PROJCS("A", WGS84, "Robinson", ""), "its unit" },
        { GEOGCS("A", "B", "6378137,298,257"), "its ellipsoid" },
        { "GEOGCS[\"GCS_WGS_1984\",DATUM[\"D_WGS", "never closed" },
        { "LOCAL_CS[\"Nonearth\",UNIT[\"Meter\",1]]", "neither a geographic nor a projected" },
        { "+proj=longlat +datum=WGS84", "not WKT" },
    };
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        assert_string_equal(identify(cases[i][0]), "unknown");
        assert_string_equal(crs.wkt, cases[i][0]);
        assert_holds(warning, "a.prj: ");
        assert_holds(warning, cases[i][1]);
    }
}

static void text_past_the_limit_is_refused(void **state)
{
    (void)state;
    static uint8_t nested[256 * 1024 + 1];
    memset(nested, '[', sizeof nested);
    nested[0] = 'A';
    assert_string_equal(identify_bytes(nested, sizeof nested - 1), "unknown");
    start_again();
    assert_int_equal(sm_crs_from_wkt(&job, (sm_span){ nested, sizeof nested }, "a.prj", &crs, &error),
                     SM_ERROR_UNSUPPORTED);
    assert_holds(error.cause, "256 KiB");
}

static void codes_have_many_spellings(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "epsg:4326", "EPSG:4326" },
        { " EPSG: 4979 ", "EPSG:4979" },
        { "27700", "EPSG:27700" },
        { "urn:ogc:def:crs:EPSG::3857", "EPSG:3857" },
        { "http://www.opengis.net/def/crs/EPSG/0/25832", "EPSG:25832" },
        { "urn:ogc:def:crs:OGC:1.3:CRS84", "OGC:CRS84" },
        { "ogc:crs84h", "OGC:CRS84h" },
        { "CRS:84", "OGC:CRS84" },
        { "EPSG:102003", "ESRI:102003" },
        { "EPSG:7415", "EPSG:7415" },
        { "EPSG:28992+5709", "EPSG:7415" },
        { "EPSG:28992+EPSG:5709", "EPSG:7415" },
        { "EPSG:2263+6360", "EPSG:8767" },
        { UTM_18, "EPSG:26918" },
        { "EPSG:5703", "refused" },
        { "EPSG:4326+4326", "refused" },
        { "EPSG:7415+5709", "refused" },
        { "EPSG:1", "refused" },
        { "EPSG:", "refused" },
        { "epsg/4326", "refused" },
        { "IGNF:4326", "refused" },
        { "", "refused" },
    };
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        if (strcmp(from_option(cases[i][0]), cases[i][1]) != 0)
            fail_msg("%s gave %s", cases[i][0], code_found());
    }
}

static void projjson_is_kept_or_completed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "{\"id\":{\"authority\":\"EPSG\",\"code\":2263}}", "EPSG:2263" },
        { "\"EPSG:2263\"", "EPSG:2263" },
        { "{\"name\":\"a\\u00e9\",\"coordinate_system\":{},\"ids\":[{\"authority\":\"X\",\"code\":\"y\"}]}",
          "X:y" },
        { "null", "unknown" },
        { "{\"name\":", "unknown" },
    };
    for (size_t i = 0; i < SM_COUNT(cases); i++) {
        start_again();
        assert_int_equal(sm_crs_from_projjson(&job, sm_span_of(cases[i][0]), &crs, &error), SM_OK);
        assert_string_equal(code_found(), cases[i][1]);
        if (crs.projjson)
            assert_holds(crs.projjson, "coordinate_system");
    }
}

static bool equal(const char *a, const char *b)
{
    sm_crs first = { 0 };
    identify(a);
    assert_int_equal(sm_crs_copy(&job.budget, &crs, &first, &error), SM_OK);
    identify(b);
    bool result = sm_crs_equal(&first, &crs);
    assert_int_equal(result, sm_crs_equal(&crs, &first));
    sm_crs_free(&job.budget, &first);
    return result;
}

static void equality_goes_by_meaning(void **state)
{
    (void)state;
    assert_true(equal("EPSG:4326", "OGC:CRS84"));
    assert_true(equal("EPSG:3857", "EPSG:900913"));
    assert_true(equal("EPSG:32618", PROJCS("Mine", WGS84, "Gauss_Kruger",
                                           P("False_Easting", 500000) P("Central_Meridian", -75)
                                               P("Scale_Factor", 0.9996) METRES)));
    assert_true(equal("", ""));
    assert_false(equal("EPSG:4326", ""));
    assert_false(equal("EPSG:4269", "EPSG:4258"));
    assert_false(equal("EPSG:3857", "EPSG:3395"));
    assert_false(equal("EPSG:32618", "EPSG:32718"));
    assert_false(equal("EPSG:28992", "EPSG:7415"));
    assert_false(equal("LOCAL_CS[\"A\"]", "LOCAL_CS[\"B\"]"));
}

static void wkt_reads_back_as_the_same_crs(void **state)
{
    (void)state;
    static const char *const texts[] = { "EPSG:4326",
                                         "EPSG:2263",
                                         "EPSG:3857",
                                         "EPSG:27572",
                                         "EPSG:3031",
                                         "EPSG:5513",
                                         "EPSG:7415",
                                         "ESRI:54009",
                                         "EPSG:2048",
                                         "EPSG:3832",
                                         UTM(NAD83, -70.5, US_FEET) };
    for (size_t i = 0; i < SM_COUNT(texts); i++) {
        char *wkt;
        identify(texts[i]);
        assert_int_equal(sm_crs_to_wkt(&job, &crs, &wkt, &error), SM_OK);
        assert_true(equal(texts[i], wkt));
        sm_free(&job.budget, wkt);
    }
}

static size_t allocations_left;

static void *allocate_or_fail(void *context, size_t size)
{
    (void)context;
    return allocations_left-- == 0 ? NULL : malloc(size);
}

static void release(void *context, void *block, size_t size)
{
    (void)context;
    (void)size;
    free(block);
}

static void each_allocation_may_fail(void **state)
{
    (void)state;
    static const char *const texts[] = { UTM(NAD83, -70.5, METRES) "," NAVD88(1.0), UTM_18,
                                         "EPSG:28992+5709" };
    for (size_t i = 0; i < SM_COUNT(texts); i++) {
        sm_status status = SM_ERROR_MEMORY;
        for (size_t failing = 0; status != SM_OK; failing++) {
            sm_job own = { .budget = { .allocate = allocate_or_fail, .release = release } };
            sm_crs result = { 0 };
            char *wkt = NULL;
            allocations_left = failing;
            status = sm_crs_from_wkt(&own, sm_span_of(texts[i]), "a.prj", &result, &error);
            if (status == SM_OK)
                status = sm_crs_to_wkt(&own, &result, &wkt, &error);
            assert_int_equal(status, allocations_left > failing ? SM_ERROR_MEMORY : SM_OK);
            sm_free(&own.budget, wkt);
            sm_crs_free(&own.budget, &result);
            assert_int_equal(own.budget.used, 0);
        }
    }
}

static void a_lookup_fits_in_half_a_megabyte(void **state)
{
    (void)state;
    job.budget.limit = 512 * SM_KIB;
    assert_string_equal(identify(UTM_18 "," NAVD88(1.0)), "custom");
    job.budget.limit = 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, nothing_leaked)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(names_find_their_codes),
        TEST(a_name_that_epsg_has_since_changed_finds_its_code),
        TEST(an_edited_definition_loses_its_code),
        TEST(a_stated_code_is_taken_when_the_numbers_agree),
        TEST(web_mercator_is_told_from_mercator),
        TEST(files_are_read_as_people_save_them),
        TEST(arcinfo_keywords_are_read),
        TEST(heights_make_a_compound),
        TEST(a_shift_is_kept_for_an_unknown_datum),
        TEST(what_cannot_be_translated_is_kept_with_a_warning),
        TEST(text_past_the_limit_is_refused),
        TEST(codes_have_many_spellings),
        TEST(projjson_is_kept_or_completed),
        TEST(equality_goes_by_meaning),
        TEST(wkt_reads_back_as_the_same_crs),
        TEST(each_allocation_may_fail),
        TEST(a_lookup_fits_in_half_a_megabyte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
