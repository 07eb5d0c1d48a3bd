/* Appends what a pen draws to an SVG document. Cairo's own SVG turns text into outlines, which can
 * be neither searched nor edited. */
#pragma once

#include "gst/view/pen.h"

void spec_svg_begin (GString *svg, gint width, gint height);
void spec_svg_end (GString *svg);

void spec_svg_fill (GString *svg, SpecRectangle box, guint32 color);
void spec_svg_stroke (
    GString *svg, const SpecPoint *points, guint count, gdouble width, guint32 color);
void spec_svg_write (GString *svg, const SpecText *text);
void spec_svg_place_png (GString *svg, SpecRectangle box, const GString *png);
