/* Lays a picture out. */
#include "gst/view/scene.h"

#include <math.h>
#include <string.h>

#define MIN_EM 9

/* In units of the text's height. */
#define DIGIT_WIDTH 0.64
#define TOP_MARGIN 1.2
#define TITLE_MARGIN 2.8
#define LEGEND_MARGIN 1.2 /* more for a spectrum */
#define BOTTOM_MARGIN 3.6
#define LEFT_MARGIN 2.9 /* and the tick labels */
#define CHANNEL_MARGIN 2.6
#define BAR_GAP 1.1
#define BAR_WIDTH 1.0
#define BAR_MARGIN 5.4
#define SPECTRUM_MARGIN 2.6 /* at the right */
#define LEVEL_LABEL_WIDTH 2.8
#define LABEL_GAP 1.0
#define LABEL_HEIGHT 1.1
#define MIN_PLOT_WIDTH 10
#define MIN_PLOT_HEIGHT 6
#define MIN_TICKED_PANEL 2.5
#define NAME_GAP 0.3 /* at each side of a panel's level name */

/* 15 pixels at 1280x720. Small pictures get more than their share, to stay legible. */
static gint
choose_em (gint width, gint height)
{
  const gdouble by_area = 5 + sqrt ((gdouble) width * height) / 96;
  return MAX (MIN_EM, lround (fmin (by_area, fmin (width / 36.0, height / 20.0))));
}

static void
stack_panels (SpecSceneLayout *layout, gint channels, gint top, gint room)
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

static void
fit_ticks_to_panels (const SpecScene *scene, SpecTicks *ticks)
{
  const SpecSceneLayout *layout = &scene->layout;
  if (layout->panel_height < MIN_TICKED_PANEL * layout->em)
    ticks->count = 0;
  for (guint i = 0; i < ticks->count; i++) {
    /* A label at the top would run into the lowest one of the panel above. */
    SpecTick *tick = &ticks->ticks[i];
    const gdouble room = layout->panel_pitch - tick->position * layout->panel_height;
    if (scene->channels > 1 && room < LABEL_HEIGHT * layout->em - 0.5)
      tick->label[0] = '\0';
  }
}

/* A panel's height in units of the text's, or the least that gets ticks. */
static gdouble
measure_panel (const SpecSceneLayout *layout)
{
  return fmax ((gdouble) layout->panel_height / layout->em, MIN_TICKED_PANEL);
}

void
spec_scene_choose_level_ticks (const SpecScene *scene, SpecTicks *ticks, gdouble low, gdouble high)
{
  spec_ticks_for_levels (ticks, low, high, measure_panel (&scene->layout));
  fit_ticks_to_panels (scene, ticks);
}

SpecPanelNaming
spec_scene_choose_naming (const SpecScene *scene)
{
  const SpecSceneLayout *layout = &scene->layout;
  const gdouble height = (gdouble) layout->panel_height / layout->em;
  SpecPanelNaming naming = {height >= 7 ? "Channel " : height >= 3.5 ? "Ch " : "", 1};
  if (spec_output_has_pairs (scene->output))
    naming.prefix = height >= 10 ? "Channels " : height >= 5.5 ? "Ch " : "";
  while (naming.every * layout->panel_pitch < LABEL_HEIGHT * layout->em)
    naming.every *= 2;
  return naming;
}

char *
spec_scene_dup_panel_name (const SpecScene *scene, guint panel)
{
  if (!spec_output_has_pairs (scene->output))
    return g_strdup_printf ("%u", panel + 1);
  const gint reference = scene->reference_channel;
  const SpecPair pair = spec_find_pair (scene->output, reference,
      spec_count_paired_channels (scene->output, reference, scene->channels), panel);
  return g_strdup_printf ("%u&%u", pair.first + 1, pair.second + 1);
}

/* The room at the plot's right, in pixels. `least` is enough for all but the level names of pairs.
 */
static gint
measure_name_margin (const SpecScene *scene, gdouble least)
{
  g_autofree char *last = spec_scene_dup_panel_name (scene, scene->channels - 1);
  const gboolean may_be_wide =
      spec_output_has_pairs (scene->output) && !*spec_scene_choose_naming (scene).prefix;
  const gdouble wanted = may_be_wide ? DIGIT_WIDTH * (strlen (last) + 1) + 2 * NAME_GAP : 0;
  return lround (scene->layout.em * fmax (least, wanted));
}

static void
arrange_spectrogram (SpecScene *scene)
{
  SpecSceneLayout *layout = &scene->layout;
  SpecTicks *ticks = &scene->frequency_ticks;
  const gint em = layout->em;
  spec_ticks_for_frequency (ticks, &scene->axis, measure_panel (layout));
  fit_ticks_to_panels (scene, ticks);
  layout->plot_x = lround (em * (LEFT_MARGIN + DIGIT_WIDTH * spec_ticks_measure_labels (ticks)));
  layout->bar_width = lround (em * BAR_WIDTH);
  layout->bar_x = layout->width - lround (em * BAR_MARGIN) - layout->bar_width;
  layout->plot_width = layout->bar_x - layout->plot_x -
      measure_name_margin (scene, spec_scene_names_panels (scene) ? CHANNEL_MARGIN : BAR_GAP);
}

/* Whether labels that stand side by side, on an axis `length` texts high, would touch. */
static gboolean
are_crowded (const SpecTicks *ticks, gdouble length)
{
  const gdouble least = (DIGIT_WIDTH * spec_ticks_measure_labels (ticks) + LABEL_GAP) / length;
  for (guint i = 0; i < ticks->count; i++)
    for (guint j = 0; j < i; j++)
      if (ticks->ticks[i].label[0] && ticks->ticks[j].label[0] &&
          fabs (ticks->ticks[i].position - ticks->ticks[j].position) < least)
        return TRUE;
  return FALSE;
}

static void
arrange_spectrum (SpecScene *scene)
{
  SpecSceneLayout *layout = &scene->layout;
  layout->plot_x = lround (layout->em * (LEFT_MARGIN + LEVEL_LABEL_WIDTH));
  layout->bar_x = layout->width;
  layout->plot_width =
      layout->width - layout->plot_x - measure_name_margin (scene, SPECTRUM_MARGIN);

  /* Labels are wider than they are high, so they are chosen as for a shorter upright axis. */
  const gdouble length = fmax ((gdouble) layout->plot_width / layout->em, MIN_PLOT_WIDTH);
  gdouble upright_length = length / 2;
  do {
    spec_ticks_for_frequency (&scene->frequency_ticks, &scene->axis, upright_length);
    upright_length *= 0.8;
  } while (upright_length > 1 && are_crowded (&scene->frequency_ticks, length));
}

static gboolean
arrange_with_axes (SpecScene *scene)
{
  SpecSceneLayout *layout = &scene->layout;
  const gint em = layout->em;
  const gint top = lround (em *
      ((layout->has_title ? TITLE_MARGIN : TOP_MARGIN) + (scene->is_spectrum ? LEGEND_MARGIN : 0)));
  const gint room = layout->height - top - lround (em * BOTTOM_MARGIN);
  if (room < MAX (MIN_PLOT_HEIGHT * em, (gint) scene->channels))
    return FALSE;

  layout->has_axes = TRUE;
  stack_panels (layout, scene->channels, top, room);
  if (scene->is_spectrum)
    arrange_spectrum (scene);
  else
    arrange_spectrogram (scene);
  return layout->plot_width >= MIN_PLOT_WIDTH * em;
}

static void
arrange_bare (SpecScene *scene)
{
  SpecSceneLayout *layout = &scene->layout;
  const gint top = layout->has_title ? lround (layout->em * TITLE_MARGIN) : 0;
  layout->has_axes = FALSE;
  layout->plot_x = 0;
  layout->plot_width = layout->width;
  stack_panels (layout, scene->channels, top, layout->height - top);
}

void
spec_scene_arrange (SpecScene *scene, gint width, gint height)
{
  const gint em =
      scene->style.font_size ? (gint) scene->style.font_size : choose_em (width, height);
  const gint below_title = height - lround (em * TITLE_MARGIN);
  scene->layout = (SpecSceneLayout){
      .width = width,
      .height = height,
      .em = em,
      .line_width = MAX (1, em / 14),
      .has_title = scene->style.title[0] && below_title >= MAX (height / 2, (gint) scene->channels),
  };
  scene->frequency_ticks.count = 0;
  if (!scene->style.axes || !arrange_with_axes (scene))
    arrange_bare (scene);
  spec_palette_init (&scene->palette, scene->style.colormap, scene->style.theme);
}
