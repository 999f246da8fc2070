#include "run/transform/builtin/kernels.h"

#if defined(__x86_64__)

#define SM_AVX2
#include "run/transform/builtin/formulas.h"

const sm_kernels sm_kernels_avx2 = { .project = project, .unproject = unproject, .shift = shift };

#endif
