/* Turns spectra into columns of pixel rows. */
#pragma once

#include "gst/view/rows.h"

typedef struct SpecColumns SpecColumns;

SpecColumns *spec_columns_new (
    const GpuSpectrogramInfo *info, const SpecPlotAxis *axis, guint rows, SpecPooling pooling);
void spec_columns_free (SpecColumns *columns);

/* Pools `count` frames into [channels][rows]. The result is valid until the next call. */
const SpecLevel *spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count);
