/* The element's state, which its files share.
 *
 * Calls go one way: gstspectrogramview.c (pads and states) calls input.c (buffers and gaps), which
 * calls configure.c (caps and the scene). These reach the current mode through SpecModeFuncs. The
 * only lock is the object lock, and it is never held across a call to another element. */
#pragma once

#include "gst/view/gstspectrogramview.h"
#include "gst/view/picture.h"
#include "gst/view/timing.h"
#include "gst/view/video.h"

GST_DEBUG_CATEGORY_EXTERN (spec_view_debug);
#define GST_CAT_DEFAULT spec_view_debug

typedef enum {
  SPEC_VIEW_WATERFALL,
  SPEC_VIEW_OVERVIEW,
} SpecViewMode;

/* A stretch of the stream between two timestamps, in ns. It holds `count` frames that fall in one
 * slot of the history. A gap has no frames. */
typedef struct {
  gint64 from;
  gint64 to;
  const guint8 *frames;
  gsize count;
} SpecStretch;

/* What differs between the modes. All but `restart` are called with a scene in place. */
typedef struct {
  /* The scene has changed. */
  void (*rearrange) (GstSpectrogramView *self);
  GstFlowReturn (*add) (GstSpectrogramView *self, const SpecStretch *stretch);
  /* The segment has ended, and with `eos` the whole stream. Sends what is still to be shown. */
  GstFlowReturn (*drain) (GstSpectrogramView *self, gboolean eos);
  /* A new segment starts. `flush` tells whether a flush came before it, instead of a drain. */
  void (*restart) (GstSpectrogramView *self, gboolean flush);
} SpecModeFuncs;

extern const SpecModeFuncs spec_waterfall_funcs;
extern const SpecModeFuncs spec_overview_funcs;

typedef struct {
  /* The next picture is number `index` at this rate from `anchor`. */
  gboolean started;
  GstClockTime anchor;
  guint64 index;
  gint fps_n;
  gint fps_d;
  gint64 reached; /* where the input ends */

  /* The latest picture without its time axis. Its plot is a ring of columns. The data are NULL
   * when the whole picture must be drawn again. */
  SpecPixels canvas;
  SpecRange range;
  gint64 colored_end; /* the slot after the last one on the canvas */
} SpecWaterfall;

typedef struct {
  gdouble end; /* of the time axis; the history's origin is its start */
  gboolean has_frames;
} SpecOverview;

struct _GstSpectrogramView {
  GstElement parent;
  GstPad *sinkpad;

  /* Under the object's lock. */
  SpecViewMode mode;
  SpecStyle style;
  gboolean style_changed;
  SpecGeometry geometry; /* all zeros before the first picture */
  GstClockTime latency;

  /* Used by the streaming thread only. */
  const SpecModeFuncs *funcs;
  GpuSpectrogramInfo *info; /* NULL before caps, and while they are refused */
  SpecTiming timing;
  GstCaps *refused_caps;
  GstSegment segment;
  gdouble segment_time;  /* the time axis's value at the segment's start, in s */
  GstClockTime next_pts; /* where the last buffer ended; none at a segment's start */
  SpecVideo video;
  SpecPicture picture;
  SpecWaterfall waterfall;
  SpecOverview overview;
};

/* Where a timestamp lies on the time axis, in seconds. */
static inline gdouble
spec_view_get_axis_time (const GstSpectrogramView *self, gint64 timestamp)
{
  return self->segment_time + (gdouble) (timestamp - (gint64) self->segment.start) / GST_SECOND;
}

static inline SpecSpan
spec_view_get_span (const GstSpectrogramView *self, const SpecStretch *stretch)
{
  return (SpecSpan){
      spec_view_get_axis_time (self, stretch->from), spec_view_get_axis_time (self, stretch->to)};
}

/* properties.c */
void spec_view_install_properties (GObjectClass *object_class);
void spec_view_init_properties (GstSpectrogramView *self);
void spec_view_publish_geometry (GstSpectrogramView *self, SpecSpan span, SpecRange range);

/* configure.c. Both functions post an error message when they fail. */
gboolean spec_view_set_caps (GstSpectrogramView *self, GstCaps *caps);
/* Applies changed properties, and negotiates again if downstream asked for that. */
GstFlowReturn spec_view_refresh (GstSpectrogramView *self);

/* input.c */
GstFlowReturn spec_view_take_buffer (GstSpectrogramView *self, GstBuffer *buffer);
GstFlowReturn spec_view_take_gap (GstSpectrogramView *self, GstEvent *gap);

/* Later timestamps (146 years) are refused, so that sums of them cannot overflow. */
#define SPEC_VIEW_MAX_TIME (G_GINT64_CONSTANT (1) << 62)
