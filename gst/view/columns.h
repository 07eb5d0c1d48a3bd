/* Turns spectra, in whatever unit their caps name, into columns of pixel rows in dB. */
#pragma once

#include "gst/view/rows.h"

typedef struct SpecColumns SpecColumns;

SpecColumns *spec_columns_new (const GpuSpectrogramInfo *info, const SpecAxis *axis, guint rows);
void spec_columns_free (SpecColumns *columns);

/* The loudest of `count` frames, at any alignment, as [channels][rows]. Valid until the next call.
 */
const SpecLevel *spec_columns_reduce (SpecColumns *columns, const guint8 *frames, gsize count);

/* The colour bar's unit: a static string. */
const char *spec_columns_name_unit (const GpuSpectrogramInfo *info);
