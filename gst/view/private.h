/* The element's state, which its files share.
 *
 * gstspectrogramview.c takes caps, buffers and events, and reaches the current mode through
 * SpecModeFuncs. A mode gathers and sends its pictures through picture.c. The only lock is the
 * object lock, and it is never held across a call to another element. */
#pragma once

#include "gst/view/draw.h"
#include "gst/view/gstspectrogramview.h"
#include "gst/view/video.h"

/* Where a frame lies on the time axis. A frame is drawn around its window's centre, one hop wide,
 * but never beyond its window. An averaged frame is drawn over the hops of all its windows. */

typedef struct {
  gdouble period; /* from one frame to the next, in seconds */

  /* In ns. Both may be negative. */
  gint64 lead;     /* from a frame's timestamp to where its hop starts */
  gint64 overhang; /* how far the window reaches beyond each end of that hop */
} SpecViewTiming;

GST_DEBUG_CATEGORY_EXTERN (spec_view_debug);
#define GST_CAT_DEFAULT spec_view_debug

typedef enum {
  SPEC_VIEW_WATERFALL,
  SPEC_VIEW_OVERVIEW,
  SPEC_VIEW_SPECTRUM,
} SpecViewMode;

/* A stretch of the stream between two timestamps, in ns. It holds `count` frames that fall in one
 * slot of the history. A gap has no frames. */
typedef struct {
  gint64 from;
  gint64 to;
  gint64 analysed_from; /* the part of it that lies under the frames' windows */
  gint64 analysed_to;
  const guint8 *frames;
  gsize count;
} SpecStretch;

/* What differs between the modes. All but `restart` are called with a scene in place. */
typedef struct {
  SpecPace pace;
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
extern const SpecModeFuncs spec_spectrum_funcs;

typedef struct {
  /* The next picture is number `index` at this rate from `anchor`. */
  gboolean started;
  GstClockTime anchor;
  guint64 index;
  gint fps_n;
  gint fps_d;
  gint64 reached; /* where the input ends */
} SpecMotion;

typedef struct {
  /* The latest picture without its time axis. Its plot is a ring of columns. The data are NULL
   * when the whole picture must be drawn again. */
  SpecPixels canvas;
  SpecRange range;
  gint64 colored_end; /* the slot after the last one on the canvas */
} SpecWaterfall;

typedef struct {
  gdouble start; /* of the time axis; the history's origin may lie up to a frame before it */
  gdouble end;
  gboolean has_frames;

  /* Where the latest frames ended, and what to draw if their run ends with them. */
  gdouble latest_middle;
  SpecSpan tail; /* the rest of the last window */
  gdouble audio_end;
} SpecOverview;

typedef struct {
  SpecStatistics *whole;  /* NULL before the first frame */
  SpecStatistics *latest; /* of the frames since the picture before, where pictures move */
  gboolean latest_is_shown;
  SpecSpan span;
  gboolean has_range;
  SpecRange range;
} SpecSpectrum;

/* Where a drawn picture shows what. */
typedef struct {
  SpecSceneLayout layout;
  SpecPlotAxis axis;
  SpecSpan span;
  gint64 utc_origin;
  SpecRange range;
  char unit[SPEC_TEXT_BYTES];
} SpecGeometry;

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
  char input_unit[SPEC_TEXT_BYTES];
  gboolean takes_halves; /* float16 input is widened, so `info` always describes float32 */
  SpecViewTiming timing;
  GstCaps *refused_caps;
  GstSegment segment;
  gdouble segment_time;  /* the time axis's value at the segment's start, in s */
  gint64 utc_origin;     /* the UTC of the time axis's 0 in ns, or SPEC_VIEW_NO_UTC */
  GstClockTime next_pts; /* where the last buffer ended; none at a segment's start */
  SpecVideo video;
  SpecScene scene;
  SpecColumns *columns; /* NULL before the first scene */
  SpecHistory *history; /* NULL until the waterfall or the overview gives it a grid of time */
  SpecMotion motion;
  SpecWaterfall waterfall;
  SpecOverview overview;
  SpecSpectrum spectrum;
};

/* Where a timestamp lies on the time axis, in seconds. */
static inline gdouble
spec_view_get_axis_time (const GstSpectrogramView *self, gint64 timestamp)
{
  return self->segment_time + (gdouble) (timestamp - (gint64) self->segment.start) / GST_SECOND;
}

static inline SpecSpan
spec_view_get_span (const GstSpectrogramView *self, gint64 from, gint64 to)
{
  return (SpecSpan){spec_view_get_axis_time (self, from), spec_view_get_axis_time (self, to)};
}

void spec_view_install_properties (GObjectClass *object_class);
void spec_view_publish_geometry (GstSpectrogramView *self, SpecSpan span, SpecRange range);

/* Applies changed properties, and negotiates again if downstream asked for that. Posts any error.
 */
GstFlowReturn spec_view_refresh (GstSpectrogramView *self);

/* Moves the history, if any, to the scene's rows and to these slots. */
void spec_view_set_grid (
    GstSpectrogramView *self, gdouble origin, gdouble step, gint64 first, guint capacity);

/* Pools the stretch's frames, and paints them over `span` of the history. */
void spec_view_paint (GstSpectrogramView *self, const SpecStretch *stretch, SpecSpan span);

/* The start and the end are those of the next picture. */
GstClockTime spec_motion_get_start (const SpecMotion *motion);
GstClockTime spec_motion_get_end (const SpecMotion *motion);
/* Goes on at the frame rate that was last agreed. */
void spec_motion_follow_rate (GstSpectrogramView *self);
/* Notes that the input has got this far. The first stretch starts the clock. */
void spec_motion_reach (GstSpectrogramView *self, const SpecStretch *stretch);
/* Whether the next picture is complete once the input reaches `time`. */
gboolean spec_motion_is_due (const SpecMotion *motion, gint64 time);
gboolean spec_motion_has_begun_picture (const SpecMotion *motion);
/* Sends the next picture, unless it would be late. */
GstFlowReturn spec_motion_push (GstSpectrogramView *self, SpecDrawFunc draw);

/* `end` is where the stream ended on the time axis. */
GstFlowReturn spec_still_push (
    GstSpectrogramView *self, gboolean has_frames, gdouble end, SpecDrawFunc draw);

/* Later timestamps (146 years) are refused, so that sums of them cannot overflow. */
#define SPEC_VIEW_MAX_TIME (G_GINT64_CONSTANT (1) << 62)

/* Cuts a time off at the segment's end. */
static inline gint64
spec_view_clip_time (const GstSpectrogramView *self, gint64 time)
{
  return MIN (time, (gint64) MIN (self->segment.stop, SPEC_VIEW_MAX_TIME));
}
