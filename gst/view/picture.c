#include "gst/view/picture.h"

/* In seconds. A frame counts even where rounding has left it no time. */
#define MIN_WEIGHT 1e-9

void
spec_picture_clear (SpecPicture *picture)
{
  spec_picture_forget (picture);
  g_clear_pointer (&picture->columns, spec_columns_free);
}

void
spec_picture_set_scene (
    SpecPicture *picture, const SpecScene *scene, const GpuSpectrogramInfo *info)
{
  picture->scene = *scene;
  picture->input_channels = info->channels;
  g_clear_pointer (&picture->columns, spec_columns_free);
  picture->columns =
      spec_columns_new (info, &scene->axis, scene->layout.panel_height, scene->style.pooling);
}

void
spec_picture_set_grid (
    SpecPicture *picture, gdouble origin, gdouble step, gint64 first, guint capacity)
{
  const SpecScene *scene = &picture->scene;
  const SpecHistoryShape shape = {scene->axis, scene->channels, scene->layout.panel_height,
      capacity, first, origin, step, scene->style.pooling};
  SpecHistory *history = spec_history_new (&shape, picture->history);
  spec_picture_forget (picture);
  picture->history = history;
}

void
spec_picture_forget (SpecPicture *picture)
{
  g_clear_pointer (&picture->history, spec_history_free);
}

void
spec_picture_add (SpecPicture *picture, SpecSpan span, const guint8 *frames, gsize count)
{
  spec_history_paint (picture->history, span, spec_columns_reduce (picture->columns, frames, count),
      picture->input_channels, MAX (span.to - span.from, MIN_WEIGHT));
}

void
spec_picture_repeat (SpecPicture *picture, gdouble time, SpecSpan span)
{
  SpecHistory *history = picture->history;
  const SpecHistoryShape *shape = &history->shape;
  g_autofree SpecLevel *column =
      g_memdup2 (spec_history_get_column (history, spec_history_find_slot (shape, time)),
          sizeof *column * shape->channels * shape->rows);
  spec_history_paint (history, span, column, shape->channels, span.to - span.from);
}
