#include "gst/view/duty-cycle.h"

/* In columns. A wider gap has room for its hatching, and is not taken for a dark stripe. */
#define WIDEST_PAUSE 8
/* Fewer gaps than this are no pattern. */
#define FEWEST_PAUSES 30

typedef struct {
  guint first;
  guint width;
} Gap;

/* Lists the stretches of empty columns that have data on both sides. */
static GArray *
find_gaps (const SpecHistory *history)
{
  GArray *gaps = g_array_new (FALSE, FALSE, sizeof (Gap));
  guint data_end = 0;
  for (guint column = 0; column < history->shape.capacity; column++) {
    if (history->weights[column] == 0)
      continue;
    if (data_end > 0 && data_end < column)
      g_array_append_vals (gaps, &(Gap){data_end, column - data_end}, 1);
    data_end = column + 1;
  }
  return gaps;
}

static gint
compare_widths (gconstpointer a, gconstpointer b)
{
  return (gint) ((const Gap *) a)->width - (gint) ((const Gap *) b)->width;
}

static void
fill_gap (SpecHistory *history, Gap gap)
{
  const SpecHistoryShape *shape = &history->shape;
  const SpecSpan span = {spec_history_get_time (shape, gap.first),
      spec_history_get_time (shape, gap.first + gap.width)};
  spec_history_paint (history, span, spec_history_get_column (history, gap.first - 1),
      shape->channels, span.to - span.from);
}

void
spec_duty_cycle_fill_pauses (SpecHistory *history)
{
  g_autoptr (GArray) gaps = find_gaps (history);
  if (gaps->len < FEWEST_PAUSES)
    return;
  g_array_sort (gaps, compare_widths);
  const guint usual = g_array_index (gaps, Gap, gaps->len / 2).width;
  if (usual > WIDEST_PAUSE)
    return;
  /* Equal pauses differ by a column, as they fall on the pixels. */
  for (guint i = 0; i < gaps->len && g_array_index (gaps, Gap, i).width <= usual + 1; i++)
    fill_gap (history, g_array_index (gaps, Gap, i));
}
