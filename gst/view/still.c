/* Sends the one picture of a whole stream. */
#include "gst/view/private.h"

GstFlowReturn
spec_still_push (GstSpectrogramView *self, gboolean has_frames, gdouble end, SpecDrawFunc draw)
{
  if (!has_frames)
    GST_ELEMENT_WARNING (self, STREAM, FAILED,
        ("The picture is empty: the stream ended before its first spectrum. For audio shorter "
         "than one window, lower fft-size or set padding=zero on gpuspectrogram."),
        (NULL));
  const SpecScene *scene = &self->picture.scene;
  if (scene->style.axes && scene->style.font_size > 0 && !scene->layout.has_axes)
    GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS,
        ("The picture has no room for axes with font-size=%u. Lower that, or make the picture "
         "larger.",
            scene->style.font_size),
        (NULL));

  /* The buffer lasts as long as the segment's audio, so that a clocked sink does not drop it. */
  const gdouble played = fmax (end - self->segment_time, 0);
  const GstClockTime duration = fmin (played * GST_SECOND, (gdouble) SPEC_VIEW_MAX_TIME);
  return spec_video_push (&self->video, &self->segment, self->segment.start,
      duration ? duration : GST_CLOCK_TIME_NONE, draw, self);
}
