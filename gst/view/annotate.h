/* Draws what stands round a plot, whatever it shows: the title, frames, ticks and names. */
#pragma once

#include "gst/view/pen.h"
#include "gst/view/range.h"
#include "gst/view/scene.h"

typedef enum {
  SPEC_SIDE_LEFT = -1,
  SPEC_SIDE_RIGHT = 1,
} SpecSide;

/* Text in the scene's size and colour. */
SpecText spec_annotate_text (
    const SpecScene *scene, const char *text, gdouble x, gdouble y, SpecAlign align);

SpecRectangle spec_annotate_get_panel (const SpecScene *scene, guint channel);

/* The pixel, of `count` along an axis, that holds a tick. */
gint spec_annotate_find_pixel (const SpecTick *tick, gint count);

/* The background, the title, and each panel's frame and name. */
void spec_annotate_panels (SpecPen *pen, const SpecScene *scene);

void spec_annotate_frame (SpecPen *pen, const SpecScene *scene, SpecRectangle inside);

/* Ticks and their labels on one side of `box`. */
void spec_annotate_upright_ticks (
    SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks, SpecRectangle box, SpecSide side);

/* "Name (unit)" at that side of the picture. */
void spec_annotate_upright_name (
    SpecPen *pen, const SpecScene *scene, const char *name, const char *unit, SpecSide side);

/* Ticks, labels and the name below the plot. */
void spec_annotate_bottom_axis (SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks);
