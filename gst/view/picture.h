/* A scene, and the levels that the waterfall or the overview has gathered for it. */
#pragma once

#include "gst/view/columns.h"
#include "gst/view/history.h"
#include "gst/view/scene.h"

/* All zeros is a picture that has not been arranged yet. */
typedef struct {
  SpecScene scene;
  SpecColumns *columns;
  guint input_channels;
  SpecHistory *history; /* NULL until the mode gives it a grid of time */
} SpecPicture;

void spec_picture_clear (SpecPicture *picture);

/* Stores an arranged scene for these spectra. If there is a history, call
 * spec_picture_set_grid () next, to fit it to the scene. */
void spec_picture_set_scene (
    SpecPicture *picture, const SpecScene *scene, const GpuSpectrogramInfo *info);

/* Moves the history, if any, to the scene's rows and to these slots. */
void spec_picture_set_grid (
    SpecPicture *picture, gdouble origin, gdouble step, gint64 first, guint capacity);

void spec_picture_forget (SpecPicture *picture);

/* Pools `count` frames, and paints them over `span`. */
void spec_picture_add (SpecPicture *picture, SpecSpan span, const guint8 *frames, gsize count);

/* Paints what is shown at `time` over `span` too. */
void spec_picture_repeat (SpecPicture *picture, gdouble time, SpecSpan span);
