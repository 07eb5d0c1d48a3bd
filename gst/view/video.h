/* Sends pictures downstream: negotiation, buffers, preroll and quality of service. */
#pragma once

#include <gst/video/video.h>

#include "gst/view/draw.h"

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
/* clang-format on */

typedef struct {
  GstElement *element;
  GstPad *pad;
  GstVideoInfo info; /* valid while there is a pool */
  GstBufferPool *pool;
  gboolean prerolled; /* downstream has had a picture or a GAP event of this segment */
  gboolean discont;
  guint64 processed;
  guint64 dropped;

  /* Under the element's lock. */
  GstClockTime earliest; /* the running time before which pictures would be late */
  gdouble proportion;
} SpecVideo;

/* Forgets the caps and the pool. */
void spec_video_clear (SpecVideo *video);

/* For the start of a stream, and after a flush. */
void spec_video_restart (SpecVideo *video);

/* Agrees on a size with room for `channels` and, unless `still`, a frame rate. Posts any error. */
GstFlowReturn spec_video_negotiate (SpecVideo *video, guint channels, gboolean still);

/* Sends an empty GAP event at `pts` if downstream is still waiting for its first picture. */
void spec_video_preroll (SpecVideo *video, const GstSegment *segment, GstClockTime pts);

void spec_video_note_qos (SpecVideo *video, GstEvent *event);

/* Whether the picture would come too late to be shown. If so, it is reported as dropped. */
gboolean spec_video_drop_if_late (
    SpecVideo *video, const GstSegment *segment, GstClockTime pts, GstClockTime duration);

typedef void (*SpecDrawFunc) (gpointer data, SpecPixels pixels);

GstFlowReturn spec_video_push (SpecVideo *video, const GstSegment *segment, GstClockTime pts,
    GstClockTime duration, SpecDrawFunc draw, gpointer data);
