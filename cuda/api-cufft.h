/* The cuFFT part of the API table. The library is opened when first needed, so that the plugin
 * loads without it. */
#pragma once

#include "cuda/api.h"

/* 0 without the library. */
int spec_cufft_version (void);

const char *spec_cufft_status_text (SpecStatus status);
SpecStatus spec_cufft_plan (guint points, guint batch, int *plan, gsize *work_bytes);
SpecStatus spec_cufft_run (int plan, void *rows, void *work, SpecCudaStream *stream);
void spec_cufft_free (int plan);
