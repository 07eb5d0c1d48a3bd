#include "gst/view/picture.h"

void
spec_picture_clear (SpecPicture *picture)
{
  spec_picture_forget (picture);
  g_clear_pointer (&picture->columns, spec_columns_free);
  g_clear_object (&picture->fonts);
}

void
spec_picture_set_scene (
    SpecPicture *picture, const SpecScene *scene, const GpuSpectrogramInfo *info)
{
  if (!picture->fonts)
    picture->fonts = spec_draw_new_fonts ();
  picture->scene = *scene;
  picture->input_channels = info->channels;
  g_clear_pointer (&picture->columns, spec_columns_free);
  picture->columns = spec_columns_new (info, &scene->axis, scene->layout.panel_height);
}

void
spec_picture_set_grid (
    SpecPicture *picture, gdouble origin, gdouble step, gint64 first, guint capacity)
{
  const SpecScene *scene = &picture->scene;
  const SpecHistoryShape shape = {
      scene->axis, scene->channels, scene->layout.panel_height, capacity, first, origin, step};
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
      picture->input_channels);
}
