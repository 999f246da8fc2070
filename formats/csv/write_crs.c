/* A CSV has no place for its CRS, and readers take that of any .prj with the same stem. */
#include "csv/csv.h"
#include "csv/dataset.h"
#include "io/path.h"

/* Leaves `crs` unknown if there is no .prj, or if no reader could make it out. */
static sm_status read_prj_beside(const sm_writer *writer, sm_buffer *path, sm_crs *crs, sm_error *error)
{
    const char *output = writer->request.final_path;
    if (sm_path_is_pipe(output))
        return SM_OK;
    sm_dataset dataset = { .container = &sm_file_system, .member = output };
    SM_TRY(sm_csv_find_sidecar(&dataset, ".prj", path, error));
    sm_status status =
        path->size ? sm_crs_from_option(writer->job, ".prj", (const char *)path->data, crs, error) : SM_OK;
    return status == SM_ERROR_MEMORY ? status : SM_OK;
}

static sm_status warn_unless_wgs84(sm_job *job, const sm_crs *crs, sm_error *error)
{
    sm_crs wgs84 = { 0 };
    sm_status status = sm_crs_from_code(job, "EPSG:4326", &wgs84, error);
    bool has_other_heights = crs->projjson && strstr(crs->projjson, "VerticalCRS");
    if (status == SM_OK && (has_other_heights || !sm_crs_equal_in_plane(crs, &wgs84)))
        sm_job_warn(job,
                    "the CRS, %s, is dropped, as csv has no place for it; name it when you read the file, or "
                    "pass --to-crs EPSG:4326",
                    sm_crs_name(crs));
    sm_crs_free(&job->budget, &wgs84);
    return status;
}

sm_status sm_csv_check_output_crs(const sm_writer *writer, sm_error *error)
{
    sm_job *job = writer->job;
    const sm_schema *schema = writer->request.schema;
    const sm_crs *crs = &schema->crs;
    if (!schema->has_geometry && !crs->projjson) /* Text that is only copied has a CRS and no geometry. */
        return SM_OK;
    sm_buffer path = sm_buffer_on(&job->budget);
    sm_crs beside = { 0 };
    sm_status status = read_prj_beside(writer, &path, &beside, error);
    if (status == SM_OK && beside.projjson && !sm_crs_equal_in_plane(crs, &beside))
        status = sm_fail(error, SM_ERROR_DATA, writer->request.final_path,
                         "it would be read back as %s because of %s beside it, but its CRS is %s; give the "
                         "output another name or folder",
                         sm_crs_name(&beside), sm_path_name((const char *)path.data), sm_crs_name(crs));
    else if (status == SM_OK && !beside.projjson && crs->projjson)
        status = warn_unless_wgs84(job, crs, error);
    sm_crs_free(&job->budget, &beside);
    sm_buffer_free(&path);
    return status;
}
