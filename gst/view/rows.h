/* How a column of levels becomes the pixel rows of a panel. */
#pragma once

#include "gst/view/axis.h"
#include "gst/view/level.h"

typedef struct SpecRowMap SpecRowMap;

/* The fractional index of the source's cell at `hz`; whole numbers are the cells' centres. */
typedef gdouble (*SpecLocateFunc) (gconstpointer source, gdouble hz);

/* Maps `cells` levels to `rows`, both from low frequencies to high. A row pools the cells whose
 * centres it holds. One that holds none lies on the line between its neighbours, or on an axis of
 * bands takes the band that it lies in. */
SpecRowMap *spec_row_map_new (const SpecPlotAxis *axis, guint rows, SpecPooling pooling,
    guint cells, SpecLocateFunc locate, gconstpointer source);
/* The same for the bins of one channel of these spectra. */
SpecRowMap *spec_row_map_new_for_bins (
    const SpecPlotAxis *axis, guint rows, SpecPooling pooling, const GpuSpectrogramInfo *info);
void spec_row_map_free (SpecRowMap *map);

void spec_row_map_apply (const SpecRowMap *map, const SpecLevel *cells, SpecLevel *rows);
