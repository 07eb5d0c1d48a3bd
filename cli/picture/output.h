/* The file that `gpuspectrogram picture` writes, and the elements that encode it. */
#pragma once

#include <gst/gst.h>

#include "io/output-file.h"

typedef struct {
  const char *ending;
  const char *view;  /* its defaults, and the media type that it makes, as in a description */
  SpecFileKind kind; /* of a file that may be replaced */

  /* Pipeline descriptions, best first. The first whose elements are installed is used. */
  const char *picture_encoders[4];
  const char *sound_encoders[4]; /* none for a still picture */
  const char *muxer;
} SpecPictureFormat;

static inline gboolean
spec_picture_format_is_video (const SpecPictureFormat *format)
{
  return format->muxer != NULL;
}

/* Finds the format by the ending of `path`. */
const SpecPictureFormat *spec_picture_find_format (const char *path, GError **error);

/* Describes the pipeline from spectrogramview, named "view", to a fakesink, named "sink". A width
 * of 0 leaves the size to the view. */
char *spec_picture_describe_output (
    const SpecPictureFormat *format, gint width, gint height, GError **error);

/* For a video: leads the audio from `tee` to the muxer in `bin`. Call it before the first buffer.
 */
gboolean spec_picture_add_sound (
    const SpecPictureFormat *format, GstBin *bin, GstElement *tee, gint channels, GError **error);

/* Marks what `bin` encodes as ours, so that a later run may replace it. */
void spec_picture_sign (GstBin *bin);
