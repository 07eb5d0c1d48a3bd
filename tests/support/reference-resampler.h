/* Resampling by the formula in engine/plan/resampling.c, term by term in float64. */
#pragma once

#include "tests/support/signals.h"

typedef struct SpecReferenceResampler SpecReferenceResampler;

/* Converts `signal`, once quantised to the input's format, to the settings' rate. */
SpecReferenceResampler *spec_reference_resampler_new (
    const SpecSettings *settings, const SpecInput *input, const SpecSignal *signal);
void spec_reference_resampler_free (SpecReferenceResampler *resampler);

/* The result. It lasts as long as the resampler, and only one thread may read it. */
SpecSignal spec_reference_resampler_get_signal (SpecReferenceResampler *resampler);
