/* Draws a scene with a pen. */
#pragma once

#include "gst/view/pen.h"
#include "gst/view/scene.h"

/* Draws levels as colours, against time and frequency. */

/* Everything but the levels and the time axis. */
void spec_draw_backdrop (SpecPen *pen, const SpecScene *scene, SpecRange range);

/* `utc_origin` is the UTC of time 0 in ns, or SPEC_VIEW_NO_UTC. */
void spec_draw_time_axis (SpecPen *pen, const SpecScene *scene, SpecSpan span, gint64 utc_origin);
#define SPEC_VIEW_NO_UTC G_MININT64

/* Colours the slots from `first` up to `end`. Slot i goes to the plot's column i modulo its width.
 */
void spec_draw_levels (SpecPen *pen, const SpecScene *scene, SpecRange range,
    const SpecHistory *history, gint64 first, gint64 end);

/* Draws levels as lines, against frequency. */

/* One line in each panel, and its entry in the legend. */
typedef struct {
  char name[32];
  char short_name[16];
  guint32 color;
  gdouble width;           /* in units of a frame's line */
  const SpecLevel *levels; /* [channels][the plot's width] */
} SpecTrace;

/* The whole picture. The first trace is first in the legend, and lies on top. */
void spec_draw_spectrum (
    SpecPen *pen, const SpecScene *scene, SpecRange range, const SpecTrace *traces, guint count);
