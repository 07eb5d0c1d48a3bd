/* A plain float64 Fourier transform of any size, for the reference. */
#pragma once

#include <glib.h>

typedef struct SpecDft SpecDft;

SpecDft *spec_dft_new (guint size);
void spec_dft_free (SpecDft *dft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecDft, spec_dft_free)

/* `size` samples in, `size / 2 + 1` bins out, which last until the next call. */
const _Complex double *spec_dft_run (SpecDft *dft, const gdouble *samples);

/* Replaces `size` points by their `size` bins. */
void spec_dft_run_complex (SpecDft *dft, _Complex float *points);
