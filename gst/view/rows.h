/* Levels, and how a column of them becomes the pixel rows of a panel. */
#pragma once

#include "gst/view/axis.h"

/* A level in steps of 1/32 dB. That holds every finite float, as power or as magnitude. */
typedef gint16 SpecLevel;
#define SPEC_LEVELS_PER_DB 32
#define SPEC_LEVEL_NONE G_MININT16 /* no data: below all others, so a maximum ignores it */
#define SPEC_LEVEL_SILENT (G_MININT16 + 1)
#define SPEC_LEVEL_INFINITE G_MAXINT16

typedef struct SpecRowMap SpecRowMap;

/* The fractional index of the source's cell at `hz`; whole numbers are the cells' centres. */
typedef gdouble (*SpecLocateFunc) (gconstpointer source, gdouble hz);

/* Maps `cells` levels to `rows`, both from low frequencies to high. A row takes the loudest cell
 * whose centre it holds; one that holds none lies on the line between its neighbours. */
SpecRowMap *spec_row_map_new (
    const SpecAxis *axis, guint rows, guint cells, SpecLocateFunc locate, gconstpointer source);
void spec_row_map_free (SpecRowMap *map);

void spec_row_map_apply (const SpecRowMap *map, const SpecLevel *cells, SpecLevel *rows);
