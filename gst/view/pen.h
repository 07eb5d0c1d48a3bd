/* Draws rectangles, lines, text and pixels: into a video frame, or into an SVG or PDF document.
 * Places are in pixels from the top left, and colours are 0xffRRGGBB. */
#pragma once

#include <pango/pangocairo.h>

typedef struct {
  guint8 *data;
  gint stride;
} SpecPixels;

static inline guint32 *
spec_pixels_get_row (SpecPixels pixels, gint y)
{
  return (guint32 *) (pixels.data + (gssize) y * pixels.stride);
}

typedef struct {
  gint x;
  gint y;
  gint width;
  gint height;
} SpecRectangle;

typedef struct {
  gdouble x;
  gdouble y;
} SpecPoint;

/* Which point of a text goes to the place given, along its direction of writing. */
typedef enum {
  SPEC_ALIGN_START,
  SPEC_ALIGN_MIDDLE,
  SPEC_ALIGN_END,
} SpecAlign;

/* One line of plain text, never read as markup. The middle of its digits is level with `place`. */
typedef struct {
  const char *text;
  SpecPoint place;
  SpecAlign align;
  gboolean upright; /* it reads from the bottom up */
  gdouble size;
  gboolean bold;
  guint32 color;
} SpecText;

typedef enum {
  SPEC_MEDIUM_VIDEO,
  SPEC_MEDIUM_SVG,
  SPEC_MEDIUM_PDF,
} SpecMedium;

typedef struct SpecPen SpecPen;

/* Fonts for pens. Any one thread at a time may use them. */
PangoContext *spec_pen_new_fonts (void);

SpecPen *spec_pen_new_for_pixels (PangoContext *fonts, SpecPixels pixels, gint width, gint height);
SpecPen *spec_pen_new_for_document (
    PangoContext *fonts, SpecMedium medium, gint width, gint height);

/* Frees the pen. Returns its document, or NULL if it drew into pixels or Cairo failed. */
GBytes *spec_pen_finish (SpecPen *pen);

void spec_pen_fill (SpecPen *pen, SpecRectangle box, guint32 color);
void spec_pen_stroke (
    SpecPen *pen, const SpecPoint *points, guint count, gdouble width, guint32 color);

/* The same for a line with one point in the middle of each column, in a pen that draws into pixels.
 * It is a little rougher, but Cairo takes tens of milliseconds for a noisy spectrum. */
void spec_pen_stroke_columns (
    SpecPen *pen, const SpecPoint *points, guint count, gdouble width, guint32 color);

/* The text's width. Its place and colour do not matter. */
gint spec_pen_measure (SpecPen *pen, const SpecText *text);
/* Writes the text, cut short with an ellipsis if it is longer than `room`. */
void spec_pen_write (SpecPen *pen, SpecText text, gint room);

/* Pixels of the picture's size to write to. What was written shows once its box is placed. */
SpecPixels spec_pen_get_pixels (SpecPen *pen);
void spec_pen_place_pixels (SpecPen *pen, SpecRectangle box);
