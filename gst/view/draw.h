/* Draws a scene into 32-bit pixels. */
#pragma once

#include <pango/pangocairo.h>

#include "gst/view/levels.h"
#include "gst/view/scene.h"

/* As large as the scene's layout says. */
typedef struct {
  guint8 *data;
  gint stride;
} SpecPixels;

static inline guint32 *
spec_pixels_get_row (SpecPixels pixels, gint y)
{
  return (guint32 *) (pixels.data + (gssize) y * pixels.stride);
}

/* Fonts for the functions below. Any one thread at a time may use them. */
PangoContext *spec_draw_new_fonts (void);

/* Everything but the levels and the time axis. */
void spec_draw_backdrop (
    SpecPixels pixels, PangoContext *fonts, const SpecScene *scene, SpecRange range);

void spec_draw_time_axis (
    SpecPixels pixels, PangoContext *fonts, const SpecScene *scene, SpecSpan span);

/* Colours the slots from `first` up to `end`. Slot i goes to the plot's column i modulo its width.
 */
void spec_draw_levels (SpecPixels pixels, const SpecScene *scene, SpecRange range,
    const SpecHistory *history, gint64 first, gint64 end);
