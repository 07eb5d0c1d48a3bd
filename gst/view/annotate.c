#include "gst/view/annotate.h"

/* In units of the text's height. */
#define TICK_LENGTH 0.35
#define MINOR_TICK_LENGTH 0.19
#define LABEL_OFFSET 0.6 /* from the axis */
#define NAME_OFFSET 2.5  /* from the bottom axis to the middle of its name */
#define EDGE_OFFSET 1.1  /* from the picture's edge to the middle of an upright name */
#define TITLE_SIZE 1.2
#define TITLE_OFFSET 1.45

SpecText
spec_annotate_text (const SpecScene *scene, const char *text, gdouble x, gdouble y, SpecAlign align)
{
  return (SpecText){.text = text,
      .place = {x, y},
      .align = align,
      .size = scene->layout.em,
      .color = scene->palette.text};
}

SpecRectangle
spec_annotate_get_panel (const SpecScene *scene, guint channel)
{
  const SpecSceneLayout *layout = &scene->layout;
  return (SpecRectangle){layout->plot_x, layout->plot_y + channel * layout->panel_pitch,
      layout->plot_width, layout->panel_height};
}

gint
spec_annotate_find_pixel (const SpecTick *tick, gint count)
{
  return CLAMP (floor (tick->position * count + 1e-6), 0, count - 1);
}

static gint
get_tick_length (const SpecSceneLayout *layout, const SpecTick *tick)
{
  return lround (layout->em * (tick->label[0] ? TICK_LENGTH : MINOR_TICK_LENGTH)) +
      layout->line_width;
}

void
spec_annotate_frame (SpecPen *pen, const SpecScene *scene, SpecRectangle inside)
{
  const gint line = scene->layout.line_width;
  const SpecRectangle outside = {
      inside.x - line, inside.y - line, inside.width + 2 * line, inside.height + 2 * line};
  spec_pen_fill (pen, outside, scene->palette.lines);
  spec_pen_fill (pen, inside, scene->palette.background);
}

void
spec_annotate_upright_ticks (
    SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks, SpecRectangle box, SpecSide side)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gboolean left = side == SPEC_SIDE_LEFT;
  const gint x = left ? box.x : box.x + box.width;
  for (guint i = 0; i < ticks->count; i++) {
    const SpecTick *tick = &ticks->ticks[i];
    const gint y = box.y + box.height - 1 - spec_annotate_find_pixel (tick, box.height);
    const gint length = get_tick_length (layout, tick);
    spec_pen_fill (pen,
        (SpecRectangle){
            left ? x - length : x, y - layout->line_width / 2, length, layout->line_width},
        scene->palette.lines);
    spec_pen_write (pen,
        spec_annotate_text (scene, tick->label, x + side * layout->em * LABEL_OFFSET, y,
            left ? SPEC_ALIGN_END : SPEC_ALIGN_START),
        G_MAXINT);
  }
}

/* Writes "Name (unit)", or the unit alone where that is longer than `room`. */
static void
write_axis_name (SpecPen *pen, SpecText name, const char *unit, gint room)
{
  g_autofree char *both = unit ? g_strdup_printf ("%s (%s)", name.text, unit) : NULL;
  if (both) {
    name.text = both;
    if (spec_pen_measure (pen, &name) > room)
      name.text = unit;
  }
  spec_pen_write (pen, name, room);
}

void
spec_annotate_upright_name (
    SpecPen *pen, const SpecScene *scene, const char *name, const char *unit, SpecSide side)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gdouble offset = layout->em * EDGE_OFFSET;
  SpecText text =
      spec_annotate_text (scene, name, side == SPEC_SIDE_LEFT ? offset : layout->width - offset,
          layout->plot_y + layout->plot_height / 2.0, SPEC_ALIGN_MIDDLE);
  text.upright = TRUE;
  write_axis_name (pen, text, unit, layout->plot_height + 2 * layout->em);
}

void
spec_annotate_bottom_axis (SpecPen *pen, const SpecScene *scene, const SpecTicks *ticks)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gint bottom = layout->plot_y + layout->plot_height;
  for (guint i = 0; i < ticks->count; i++) {
    const SpecTick *tick = &ticks->ticks[i];
    const gint x = layout->plot_x + spec_annotate_find_pixel (tick, layout->plot_width);
    spec_pen_fill (pen,
        (SpecRectangle){
            x - layout->line_width / 2, bottom, layout->line_width, get_tick_length (layout, tick)},
        scene->palette.lines);

    /* A label that the picture's edge would cut is left out. */
    const SpecText label = spec_annotate_text (
        scene, tick->label, x, bottom + layout->em * (LABEL_OFFSET + 0.5), SPEC_ALIGN_MIDDLE);
    if (spec_pen_measure (pen, &label) <= 2 * MIN (x, layout->width - x))
      spec_pen_write (pen, label, G_MAXINT);
  }
  write_axis_name (pen,
      spec_annotate_text (scene, ticks->name, layout->plot_x + layout->plot_width / 2.0,
          bottom + layout->em * NAME_OFFSET, SPEC_ALIGN_MIDDLE),
      ticks->unit, layout->plot_width + 4 * layout->em);
}

/* "Channel 1" where the panels are high enough, else "Ch 1", else numbers, as many as fit. */
static void
write_channel_names (SpecPen *pen, const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gdouble height = (gdouble) layout->panel_height / layout->em;
  const char *prefix = height >= 7 ? "Channel " : height >= 3.5 ? "Ch " : "";
  guint every = 1;
  while (every * layout->panel_pitch < 1.1 * layout->em)
    every *= 2;

  const gint plot_end = layout->plot_x + layout->plot_width;
  const gdouble x = *prefix ? plot_end + layout->em : (plot_end + layout->bar_x) / 2.0;
  for (guint c = 0; c < scene->channels; c += every) {
    g_autofree char *name = g_strdup_printf ("%s%u", prefix, c + 1);
    const SpecRectangle panel = spec_annotate_get_panel (scene, c);
    SpecText text =
        spec_annotate_text (scene, name, x, panel.y + panel.height / 2.0, SPEC_ALIGN_MIDDLE);
    text.upright = *prefix != '\0';
    spec_pen_write (pen, text, G_MAXINT);
  }
}

static void
write_title (SpecPen *pen, const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gint x = layout->has_axes ? layout->plot_x : layout->em / 2;
  SpecText title = spec_annotate_text (
      scene, scene->style.title, x, layout->em * TITLE_OFFSET, SPEC_ALIGN_START);
  title.size *= TITLE_SIZE;
  title.bold = TRUE;
  spec_pen_write (pen, title, layout->width - x - layout->em / 2);
}

void
spec_annotate_panels (SpecPen *pen, const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  spec_pen_fill (
      pen, (SpecRectangle){0, 0, layout->width, layout->height}, scene->palette.background);
  if (layout->has_title)
    write_title (pen, scene);
  if (!layout->has_axes)
    return;
  for (guint c = 0; c < scene->channels; c++)
    spec_annotate_frame (pen, scene, spec_annotate_get_panel (scene, c));
  if (scene->channels > 1)
    write_channel_names (pen, scene);
}
