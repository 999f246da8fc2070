#include "shapefile_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = { "a.shp", "a.shx" };
    read_files((sm_span){ data, size }, names, SM_COUNT(names), names[0], (sm_options){ 0 });
    return 0;
}
