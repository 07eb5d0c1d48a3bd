#include "gst/view/percentiles.h"

#include <string.h>

#define SEPARATORS ", <>[]{}"

static gboolean
insert (SpecPercentiles *percentiles, gdouble percent)
{
  gdouble *percents = percentiles->percents;
  guint place = 0;
  while (place < percentiles->count && percents[place] < percent)
    place++;
  if (place < percentiles->count && percents[place] == percent)
    return TRUE;
  if (percentiles->count == SPEC_MAX_PERCENTILES)
    return FALSE;
  memmove (percents + place + 1, percents + place, (percentiles->count++ - place) * sizeof percent);
  percents[place] = percent;
  return TRUE;
}

gboolean
spec_percentiles_parse (SpecPercentiles *percentiles, const char *text)
{
  percentiles->count = 0;
  while (*(text += strspn (text, SEPARATORS))) {
    char *end = NULL;
    const gdouble percent = g_ascii_strtod (text, &end);
    if (end != text + strcspn (text, SEPARATORS) || !(percent >= 0 && percent <= 100) ||
        !insert (percentiles, percent))
      return FALSE;
    text = end;
  }
  return TRUE;
}
