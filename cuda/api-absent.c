/* The API table of a build without nvcc. Nothing gets past counting the devices. */
#include "cuda/api.h"

static void
get_versions (SpecGpuVersions *versions)
{
  *versions = (SpecGpuVersions){0};
}

static SpecStatus
count_devices (int *count)
{
  return SPEC_STATUS_NOT_BUILT;
}

static gboolean
has_context (int device)
{
  return FALSE;
}

const SpecCudaApi spec_cuda_native = {
    .get_versions = get_versions,
    .count_devices = count_devices,
    .has_context = has_context,
};
