/* Reads the values of spectra, in whatever unit their caps name, as levels and as power.
 * A cell is one bin of one channel. Frames may have any alignment. */
#pragma once

#include "gst/lib/gpuspectrogram.h"
#include "gst/view/level.h"

static inline gsize
spec_values_count_cells (const GpuSpectrogramInfo *info)
{
  return (gsize) info->channels * info->bins;
}

/* Writes each cell's loudest level in `count` frames. `scratch` has a float for each cell. */
void spec_values_find_loudest (const GpuSpectrogramInfo *info, const guint8 *frames, gsize count,
    float *scratch, SpecLevel *levels);

/* One cell's power, added up over the frames in which it is not NaN. */
typedef struct {
  gdouble power;
  gdouble frames;
} SpecPowerSum;

void spec_values_add_power (
    const GpuSpectrogramInfo *info, const guint8 *frames, gsize count, SpecPowerSum *sums);

void spec_values_find_means (const SpecPowerSum *sums, gsize cells, SpecLevel *levels);

/* The unit of the levels, such as "dBFS", as a static string. */
const char *spec_values_name_unit (const GpuSpectrogramInfo *info);
