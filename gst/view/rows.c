#include "gst/view/rows.h"

#include <math.h>

/* In cells: rounding must not push the outermost ones off the axis. */
#define SLACK 1e-6

typedef struct {
  guint first;
  guint count;      /* 0: no data */
  float next_share; /* above 0: between `first` and the cell after it */
} Row;

struct SpecRowMap {
  guint count;
  Row rows[];
};

static Row
find_row (gdouble from, gdouble to, guint cells)
{
  const gdouble first = fmax (ceil (from), 0);
  const gdouble end = fmin (ceil (to), cells);
  if (first < end)
    return (Row){first, end - first, 0};

  /* The outer mel bands reach one cell beyond their centres. */
  const gdouble middle = (from + to) / 2;
  if (!(middle >= -1 && middle <= cells))
    return (Row){0};
  const gdouble place = CLAMP (middle, 0, cells - 1);
  return (Row){place, 1, place - floor (place)};
}

SpecRowMap *
spec_row_map_new (
    const SpecAxis *axis, guint rows, guint cells, SpecLocateFunc locate, gconstpointer source)
{
  SpecRowMap *map = g_malloc (sizeof *map + rows * sizeof (Row));
  map->count = rows;
  gdouble from = locate (source, axis->low) - SLACK;
  for (guint row = 0; row < rows; row++) {
    const gdouble hz = spec_axis_get_frequency (axis, (row + 1.0) / rows);
    const gdouble to = locate (source, hz) + (row + 1 == rows ? SLACK : -SLACK);
    map->rows[row] = find_row (from, to, cells);
    from = to;
  }
  return map;
}

void
spec_row_map_free (SpecRowMap *map)
{
  g_free (map);
}

static SpecLevel
interpolate (SpecLevel below, SpecLevel above, float share)
{
  if (MIN (below, above) <= SPEC_LEVEL_SILENT || MAX (below, above) == SPEC_LEVEL_INFINITE)
    return share < 0.5f ? below : above;
  return below + (gint) ((above - below) * share);
}

static SpecLevel
read_row (const Row *row, const SpecLevel *cells)
{
  cells += row->first;
  if (row->next_share > 0)
    return interpolate (cells[0], cells[1], row->next_share);
  SpecLevel loudest = SPEC_LEVEL_NONE;
  for (guint i = 0; i < row->count; i++)
    loudest = MAX (loudest, cells[i]);
  return loudest;
}

void
spec_row_map_apply (const SpecRowMap *map, const SpecLevel *cells, SpecLevel *rows)
{
  for (guint row = 0; row < map->count; row++)
    rows[row] = read_row (&map->rows[row], cells);
}
