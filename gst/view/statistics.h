/* Each bin's mean, maximum and percentiles over any number of frames, in bounded memory. */
#pragma once

#include "gst/view/values.h"

typedef struct SpecStatistics SpecStatistics;

/* Percentiles need a histogram for each cell, which is refused for more cells than this. */
#define SPEC_MAX_PERCENTILE_CELLS (1 << 20)

SpecStatistics *spec_statistics_new (const GpuSpectrogramInfo *info);
void spec_statistics_free (SpecStatistics *self);

/* Whether these spectra have the same cells, in the same unit, as those that it was made for. */
gboolean spec_statistics_fit (const SpecStatistics *self, const GpuSpectrogramInfo *info);

/* Adds one frame. It counts towards the percentiles only `with_percentiles`. */
void spec_statistics_add (SpecStatistics *self, const GpuSpectrogramInfo *info, const guint8 *frame,
    gboolean with_percentiles);

guint64 spec_statistics_count_frames (const SpecStatistics *self);

/* Each of these writes [channels][bins]. The mean is that of the power. */
void spec_statistics_get_mean (const SpecStatistics *self, SpecLevel *levels);
void spec_statistics_get_maximum (const SpecStatistics *self, SpecLevel *levels);
/* The level that `percent` of the frames stay below. */
void spec_statistics_get_percentile (
    const SpecStatistics *self, gdouble percent, SpecLevel *levels);
