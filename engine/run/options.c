#include "engine/run/options.h"

const SpecOptions spec_default_options = {
    .backend = SPEC_CHOOSE_AUTO,
    .max_latency = 20 * SPEC_MILLISECOND,
    .gpu_timeout = 30 * SPEC_SECOND,
    .memory_limit = 256 << 20,
    .output_memory = SPEC_OUTPUT_IN_SYSTEM,
};

const GEnumValue spec_backend_choices[] = {
    {SPEC_CHOOSE_AUTO,
        "The best GPU path, unless there is none or the input is too short to repay starting CUDA",
        "auto"},
    {SPEC_CHOOSE_GPU, "The best GPU path, else an error", "gpu"},
    {SPEC_CHOOSE_FUSED, "One fused GPU kernel, else an error", "fused"},
    {SPEC_CHOOSE_CUFFT, "cuFFT, else an error", "cufft"},
    {SPEC_CHOOSE_CPU, "The CPU", "cpu"},
    {0},
};

gboolean
spec_backend_choice_parse (const char *name, SpecBackendChoice *choice)
{
  for (const GEnumValue *value = spec_backend_choices; value->value_nick; value++) {
    if (g_str_equal (name, value->value_nick)) {
      *choice = value->value;
      return TRUE;
    }
  }
  return FALSE;
}
