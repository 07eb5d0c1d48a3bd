#include "gst/view/scene.h"

#include <math.h>
#include <string.h>

#define MIN_EM 9

/* In units of the text's height. */
#define DIGIT_WIDTH 0.64
#define TOP_MARGIN 1.2
#define TITLE_MARGIN 2.8
#define BOTTOM_MARGIN 3.6
#define LEFT_MARGIN 2.9 /* and the tick labels */
#define CHANNEL_MARGIN 2.6
#define BAR_GAP 1.1
#define BAR_WIDTH 1.0
#define BAR_MARGIN 5.0
#define LABEL_HEIGHT 1.1
#define MIN_PLOT_WIDTH 10
#define MIN_PLOT_HEIGHT 6
#define MIN_TICKED_PANEL 2.5

/* 15 pixels at 1280x720. Small pictures get more than their share, to stay legible. */
static gint
choose_em (gint width, gint height)
{
  const gdouble by_area = 5 + sqrt ((gdouble) width * height) / 96;
  return MAX (MIN_EM, lround (fmin (by_area, fmin (width / 36.0, height / 20.0))));
}

static void
stack_panels (SpecLayout *layout, gint channels, gint top, gint room)
{
  const gint share = room / channels;
  gint gap = 0;
  if (layout->has_axes)
    gap = share >= 10 * layout->em ? ceil (LABEL_HEIGHT * layout->em)
        : share >= 6               ? MAX (1, share / 14)
                                   : 0;
  layout->panel_pitch = (room + gap) / channels;
  layout->panel_height = layout->panel_pitch - gap;
  layout->plot_height = layout->panel_pitch * channels - gap;
  layout->plot_y = top + (room - layout->plot_height) / 2;
}

/* Returns the longest label's length. */
static gsize
choose_frequency_ticks (SpecScene *scene)
{
  const SpecLayout *layout = &scene->layout;
  SpecTicks *ticks = &scene->frequency_ticks;
  if (layout->panel_height < MIN_TICKED_PANEL * layout->em)
    return 0;

  spec_ticks_for_frequency (ticks, &scene->axis, (gdouble) layout->panel_height / layout->em);
  gsize longest = 0;
  for (guint i = 0; i < ticks->count; i++) {
    /* A label at the top would run into the lowest one of the panel above. */
    SpecTick *tick = &ticks->ticks[i];
    const gdouble room = layout->panel_pitch - tick->position * layout->panel_height;
    if (scene->channels > 1 && room < LABEL_HEIGHT * layout->em - 0.5)
      tick->label[0] = '\0';
    longest = MAX (longest, strlen (tick->label));
  }
  return longest;
}

static gboolean
arrange_with_axes (SpecScene *scene)
{
  SpecLayout *layout = &scene->layout;
  const gint em = layout->em;
  const gint top = lround (em * (layout->has_title ? TITLE_MARGIN : TOP_MARGIN));
  const gint room = layout->height - top - lround (em * BOTTOM_MARGIN);
  if (room < MAX (MIN_PLOT_HEIGHT * em, (gint) scene->channels))
    return FALSE;

  layout->has_axes = TRUE;
  stack_panels (layout, scene->channels, top, room);
  layout->plot_x = lround (em * (LEFT_MARGIN + DIGIT_WIDTH * choose_frequency_ticks (scene)));
  layout->bar_width = lround (em * BAR_WIDTH);
  layout->bar_x = layout->width - lround (em * BAR_MARGIN) - layout->bar_width;
  layout->plot_width = layout->bar_x - layout->plot_x -
      lround (em * (scene->channels > 1 ? CHANNEL_MARGIN : BAR_GAP));
  return layout->plot_width >= MIN_PLOT_WIDTH * em;
}

static void
arrange_bare (SpecScene *scene)
{
  SpecLayout *layout = &scene->layout;
  const gint top = layout->has_title ? lround (layout->em * TITLE_MARGIN) : 0;
  layout->has_axes = FALSE;
  layout->plot_x = 0;
  layout->plot_width = layout->width;
  stack_panels (layout, scene->channels, top, layout->height - top);
}

void
spec_scene_arrange (SpecScene *scene, gint width, gint height)
{
  const gint em = choose_em (width, height);
  const gint below_title = height - lround (em * TITLE_MARGIN);
  scene->layout = (SpecLayout){
      .width = width,
      .height = height,
      .em = em,
      .has_title = scene->style.title[0] && below_title >= MAX (height / 2, (gint) scene->channels),
  };
  scene->frequency_ticks.count = 0;
  if (!scene->style.axes || !arrange_with_axes (scene))
    arrange_bare (scene);
  spec_palette_init (&scene->palette, scene->style.colormap, scene->style.theme);
}
