#include "run/transform/builtin/formulas.h"

const sm_kernels sm_kernels_portable = { .project = project, .unproject = unproject, .shift = shift };
