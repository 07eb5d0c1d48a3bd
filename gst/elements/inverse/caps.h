/* What the caps of spectra mean to their inverse. */
#pragma once

#include "engine/plan/plan.h"
#include "gst/lib/gpuspectrogram.h"

/* Returns the analysis that made the spectra, or refuses one that has no inverse. */
SpecPlan *spec_inverse_read_caps (
    const GstCaps *caps, const GpuSpectrogramInfo *info, GError **error);

GstCaps *spec_inverse_describe_audio (const GstCaps *caps, const GpuSpectrogramInfo *info);
