/* Draws levels as colours, against time and frequency. */
#pragma once

#include "gst/view/annotate.h"

/* Everything but the levels and the time axis. */
void spec_draw_backdrop (SpecPen *pen, const SpecScene *scene, SpecRange range);

/* `utc_origin` is the UTC of time 0 in ns, or SPEC_VIEW_NO_UTC. */
void spec_draw_time_axis (SpecPen *pen, const SpecScene *scene, SpecSpan span, gint64 utc_origin);
#define SPEC_VIEW_NO_UTC G_MININT64

/* Colours the slots from `first` up to `end`. Slot i goes to the plot's column i modulo its width.
 */
void spec_draw_levels (SpecPen *pen, const SpecScene *scene, SpecRange range,
    const SpecHistory *history, gint64 first, gint64 end);
