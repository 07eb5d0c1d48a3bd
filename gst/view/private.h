/* The element's state, shared by its pads, its properties and its two modes. */
#pragma once

#include "gst/view/gstspectrogramview.h"
#include "gst/view/picture.h"
#include "gst/view/video.h"

GST_DEBUG_CATEGORY_EXTERN (spec_view_debug);
#define GST_CAT_DEFAULT spec_view_debug

typedef enum {
  SPEC_VIEW_WATERFALL,
  SPEC_VIEW_OVERVIEW,
} SpecViewMode;

/* A stretch of the stream, in the ns of its timestamps: frames that share a slot, or a gap. */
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
  /* No more of this segment will come; with `eos`, no more at all. */
  GstFlowReturn (*drain) (GstSpectrogramView *self, gboolean eos);
  /* A segment starts: after a `flush`, or else after the last one was drained. */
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

  /* The picture without its time axis, with the plot as a ring of columns. NULL while stale. */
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

  /* The streaming thread's. */
  const SpecModeFuncs *funcs;
  GpuSpectrogramInfo *info; /* NULL before caps, and while they are refused */
  GstCaps *refused_caps;
  GstSegment segment;
  gdouble segment_time;  /* the time axis's value at the segment's start, in s */
  GstClockTime next_pts; /* where the last buffer ended; none at a segment's start */
  gboolean prerolled;    /* downstream has had a picture or a GAP event of this segment */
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

/* configure.c. Both post their errors. */
gboolean spec_view_set_caps (GstSpectrogramView *self, GstCaps *caps);
/* Takes up changed properties and downstream's wishes. Cheap where there are none. */
GstFlowReturn spec_view_refresh (GstSpectrogramView *self);

/* input.c */
/* From a frame's timestamp to the start of the stretch that it is drawn over, in ns. */
gint64 spec_view_get_lead (const GpuSpectrogramInfo *info);

/* From one frame to the next, in seconds. */
gdouble spec_view_get_period (const GpuSpectrogramInfo *info);

GstFlowReturn spec_view_take_buffer (GstSpectrogramView *self, GstBuffer *buffer);
GstFlowReturn spec_view_take_gap (GstSpectrogramView *self, GstEvent *gap);
/* Sends a GAP event where downstream still waits for its first picture. */
void spec_view_preroll (GstSpectrogramView *self, GstClockTime pts);

/* Later timestamps (146 years) are refused, so that sums of them cannot overflow. */
#define SPEC_VIEW_MAX_TIME (G_GINT64_CONSTANT (1) << 62)
