/* What lies behind GpuSpectrogramSettings. */
#pragma once

#include "api/gpuspectrogram-analyzer.h"
#include "engine/clip/format.h"
#include "engine/plan/settings.h"
#include "engine/run/options.h"

struct GpuSpectrogramSettings {
  SpecChoices choices;
  SpecOptions options;
  SpecClipFormat clip;
};

/* `to` starts from all zeros. */
void spec_api_settings_copy (GpuSpectrogramSettings *to, const GpuSpectrogramSettings *from);
void spec_api_settings_clear (GpuSpectrogramSettings *settings);

/* As gpu_spectrogram_analyzer_get_setting (). `analysis` holds the values after the preset. */
char *spec_api_settings_format (
    const GpuSpectrogramSettings *settings, const SpecSettings *analysis, const char *name);
