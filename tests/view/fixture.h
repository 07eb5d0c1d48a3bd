/* Feeds spectrogramview made-up spectra, and reads its pictures. */
#pragma once

#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>
#include <math.h>

#include "gst/view/scene.h"

/* Unless a test says otherwise: one channel of power, 100 Hz a bin, with frames of 10 ms that are
 * drawn from their timestamps on. */
#define BINS 81
#define BIN_HZ 100
#define FRAME (10 * GST_MSECOND)
#define QUIET 1e-6f /* -60 dB */

/* With these properties a pixel's brightness is its level: QUIET is 0 and 1.0 is 255. */
#define GRAY "colormap=gray min-level=-60 max-level=0 "
#define SMALL "width=640, height=360"

typedef struct {
  GstHarness *harness;
  GstBus *bus;
  guint channels;
  guint bins;
  guint64 frames_pushed; /* gives the next timestamp */
} View;

/* `video` and `fields` are caps fields; the latter replace the defaults, and NULL sends no caps.
 * `video` may also be whole caps. */
View *view_new (const char *properties, const char *video, const char *fields);
void view_free (View *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (View, view_free)

GstCaps *new_spectrogram_caps (const char *fields);
gboolean view_set_caps (View *view, const char *fields);
void view_set_video (View *view, const char *video);
/* A flush if asked for, then a segment from `start`, where the next frame lies. */
void view_seek (View *view, GstClockTime start, GstClockTime stop, gboolean flush);

GstBuffer *view_new_frames (View *view, guint count, float value);
void view_set_value (
    View *view, GstBuffer *frames, guint frame, guint channel, guint bin, float value);
void view_push (View *view, GstBuffer *frames);
void view_push_level (View *view, guint count, float value);
/* 1.0 in one bin of one channel, and QUIET elsewhere. */
void view_push_tone (View *view, guint count, guint channel, guint bin);

/* The text of the next message of this type, or NULL. */
char *view_pop_message (View *view, GstMessageType type);
/* The next message of this type holds `words`. */
void view_assert_message (View *view, GstMessageType type, const char *words);
/* The next event of this type that has come out, or NULL. */
GstEvent *view_pull_event (View *view, GstEventType type);

/* A picture, and what the element says of it. */
typedef struct {
  GstBuffer *buffer;
  GstMapInfo map;
  gint width;
  gint height;
  gint x;
  gint y;
  gint plot_width;
  gint panel_height;
  gint panel_pitch;
  gdouble start_time;
  gdouble end_time;
  gdouble min_frequency;
  gdouble max_frequency;
  gdouble min_level;
  gdouble max_level;
  char *unit;
} Picture;

/* `buffer`, which it takes, is the latest picture of `element`. */
Picture *picture_new (GstElement *element, GstBuffer *buffer, const GstCaps *caps);
void picture_free (Picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Picture, picture_free)

/* Drops all pictures but the latest. */
Picture *view_pull_latest (View *view);
/* The same after EOS. */
Picture *view_finish (View *view);

/* Ends the stream, and returns the document that was drawn. */
GString *view_finish_document (View *view);
/* Fails unless the SVG document has exactly this text somewhere. */
void assert_svg_text (const GString *svg, const char *text);

/* The height, in pixels from the top, of the line that is drawn `number`th from the top of the
 * pile. The plot must start at the document's left edge. */
gdouble read_svg_line (const GString *svg, guint number, guint column);

/* Fails unless the axis's unit and labels, with spaces between them, are `expected`. */
void assert_labels (const SpecTicks *ticks, const char *expected);

guint32 picture_get_color (const Picture *picture, gint x, gint y);
/* The brightness in a panel, from its bottom left. Fails the test on a pixel that is not gray. */
gint picture_get_gray (const Picture *picture, guint channel, gint column, gint row);
/* The level that a gray pixel stands for, in dB. */
gdouble picture_get_level (const Picture *picture, guint channel, gint column, gint row);
gboolean picture_has_data (const Picture *picture, guint channel, gint column, gint row);
gdouble picture_find_column (const Picture *picture, gdouble time);
/* The middle of the brightest pixels of a column or a row; pixel i spans i to i + 1. */
gdouble picture_find_loudest_row (const Picture *picture, guint channel, gint column);
gdouble picture_find_loudest_column (const Picture *picture, guint channel, gint row);

#define assert_near(value, expected, tolerance)                                                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const gdouble found = (value), wanted = (expected);                                            \
    fail_unless (fabs (found - wanted) <= (tolerance), "%s is %g, not %g", #value, found, wanted); \
  }                                                                                                \
  G_STMT_END

void add_axes_tests (TCase *tcase);
void add_dates_tests (TCase *tcase);
void add_documents_tests (TCase *tcase);
void add_faults_tests (TCase *tcase);
void add_levels_tests (TCase *tcase);
void add_overview_tests (TCase *tcase);
void add_pairs_tests (TCase *tcase);
void add_pipelines_tests (TCase *tcase);
void add_pooling_tests (TCase *tcase);
void add_spectrum_tests (TCase *tcase);
void add_waterfall_tests (TCase *tcase);
