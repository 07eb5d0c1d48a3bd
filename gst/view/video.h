/* Sends pictures downstream: negotiation, buffers, preroll and quality of service. */
#pragma once

#include <gst/video/video.h>

#include "gst/view/pen.h"

#define SPEC_VIDEO_MIN_SIZE 16
#define SPEC_VIDEO_MAX_SIZE 8192

/* Cairo's pixels are native 32-bit words. */
#if G_BYTE_ORDER == G_LITTLE_ENDIAN
#define SPEC_VIDEO_FORMAT "BGRx"
#else
#define SPEC_VIDEO_FORMAT "xRGB"
#endif

/* clang-format off */
#define SPEC_VIDEO_SIZES \
  "(int) [ " G_STRINGIFY (SPEC_VIDEO_MIN_SIZE) ", " G_STRINGIFY (SPEC_VIDEO_MAX_SIZE) " ]"
#define SPEC_VIDEO_CAPS \
  "video/x-raw, format = (string) " SPEC_VIDEO_FORMAT ", " \
  "width = " SPEC_VIDEO_SIZES ", height = " SPEC_VIDEO_SIZES ", " \
  "framerate = (fraction) [ 0/1, 1000/1 ]"
#define SPEC_SVG_TYPE "image/svg+xml"
#define SPEC_PDF_TYPE "application/pdf"
#define SPEC_DOCUMENT_CAPS \
  SPEC_SVG_TYPE ", width = " SPEC_VIDEO_SIZES ", height = " SPEC_VIDEO_SIZES "; " \
  SPEC_PDF_TYPE ", width = " SPEC_VIDEO_SIZES ", height = " SPEC_VIDEO_SIZES
/* clang-format on */

typedef enum {
  SPEC_PACE_MOVING,
  SPEC_PACE_STILL,
  SPEC_PACE_EITHER, /* moving if the frame rate is above 0 */
} SpecPace;

typedef struct {
  GstElement *element;
  GstPad *pad;
  PangoContext *fonts;

  /* What was agreed with downstream. */
  gboolean negotiated;
  gboolean still; /* one picture at the stream's end */
  SpecMedium medium;
  GstVideoInfo info;   /* of a document, only the size */
  GstBufferPool *pool; /* NULL for a document */

  gint prerolled; /* atomic: downstream has had a picture or a GAP event since it last needed one */
  gboolean discont;
  guint64 processed;
  guint64 dropped;

  /* Under the element's lock. */
  GstClockTime earliest; /* the running time before which pictures would be late */
  gdouble proportion;
} SpecVideo;

/* Forgets the caps, the pool and the fonts. */
void spec_video_clear (SpecVideo *video);

/* For the start of a stream, and after a flush. */
void spec_video_restart (SpecVideo *video);

/* Agrees on a medium, a size with room for `channels`, and a frame rate. Where either pace will do
 * and downstream leaves it open, a `live` stream moves. Posts any error. */
GstFlowReturn spec_video_negotiate (SpecVideo *video, guint channels, SpecPace pace, gboolean live);

/* Whether downstream takes pictures, but none with a row of pixels for each of `channels`. */
gboolean spec_video_is_too_low (SpecVideo *video, guint channels, SpecPace pace);

/* After a pause or a flush, and in a new segment, the sink waits for a picture again. */
static inline void
spec_video_expect_preroll (SpecVideo *video)
{
  g_atomic_int_set (&video->prerolled, FALSE);
}

/* Sends an empty GAP event at `pts` if downstream is waiting for a picture. */
void spec_video_preroll (SpecVideo *video, const GstSegment *segment, GstClockTime pts);

void spec_video_note_qos (SpecVideo *video, GstEvent *event);

/* Whether the picture would come too late to be shown. If so, it is reported as dropped. */
gboolean spec_video_drop_if_late (
    SpecVideo *video, const GstSegment *segment, GstClockTime pts, GstClockTime duration);

typedef void (*SpecDrawFunc) (gpointer data, SpecPen *pen);

GstFlowReturn spec_video_push (SpecVideo *video, const GstSegment *segment, GstClockTime pts,
    GstClockTime duration, SpecDrawFunc draw, gpointer data);
