#include "cli/picture/analysis.h"

#include <math.h>

#include "cli/arguments.h"
#include "engine/plan/settings.h"

/* The plot takes about this share of the picture's width and of its height. */
#define PLOT_SHARE 0.86
#define ASSUMED_SECONDS 30
#define SHORTEST_WINDOW 16

/* With 4, a click would be as many pixels wide as a tone is high. Speech and animal calls are
 * usually shown with a somewhat shorter window. */
#define WINDOW_BALANCE 1.5
/* A shorter window is chosen only for audio that is less than four times as long. */
#define SHORT_WINDOW 128
/* Still more bins would add no detail, and would only blur short sounds. */
#define MOST_BINS_PER_ROW 2
/* A log or mel axis gives the low frequencies about this many times their share of the rows. */
#define WARPED_STRETCH 6
/* Zeros lengthen a transform up to this many times, to give each row a bin of its own. */
#define MOST_ZERO_PADDING 4
#define FRAMES_PER_COLUMN 4
/* A spectrum averages at least about this many windows. */
#define FEWEST_WINDOWS 16

gboolean
spec_property_is (GstElement *element, const char *property, const char *nick)
{
  GParamSpec *spec = g_object_class_find_property (G_OBJECT_GET_CLASS (element), property);
  gint value = 0;
  g_object_get (element, property, &value, NULL);
  return g_str_equal (
      g_enum_get_value (G_PARAM_SPEC_ENUM (spec)->enum_class, value)->value_nick, nick);
}

static gdouble
get_number (GstElement *element, const char *property)
{
  g_auto (GValue) value = G_VALUE_INIT;
  g_object_get_property (G_OBJECT (element), property, g_value_init (&value, G_TYPE_DOUBLE));
  return g_value_get_double (&value);
}

static void
set_default_number (GstElement *element, const char *property, gdouble number)
{
  g_autofree char *text = g_strdup_printf ("%.0f", floor (number));
  spec_arguments_set_default (element, property, text);
}

static gboolean
has_bands (GstElement *analysis)
{
  return !spec_property_is (analysis, "bands", "none");
}

/* The picture in units of the analysis. */
typedef struct {
  gboolean is_spectrum;
  gdouble rate;
  gdouble samples;
  gdouble columns;
  gdouble fft_size_for_rows; /* gives one bin to each pixel along the frequency axis */
} Grid;

gint
spec_picture_count_panels (GstElement *analysis, gint channels)
{
  if (spec_property_is (analysis, "channel-mode", "mix"))
    return 1;
  return MAX (1, channels / (spec_property_is (analysis, "input", "iq") ? 2 : 1));
}

static Grid
measure_grid (GstElement *analysis, GstElement *view, SpecPictureSubject subject)
{
  const gboolean iq = spec_property_is (analysis, "input", "iq");
  const gint panels = spec_picture_count_panels (analysis, subject.channels);
  Grid grid = {.is_spectrum = spec_property_is (view, "mode", "spectrum"),
      .rate = get_number (analysis, "rate") ? get_number (analysis, "rate") : subject.rate,
      .columns = PLOT_SHARE * subject.width};
  grid.samples = grid.rate * (subject.seconds > 0 ? subject.seconds : ASSUMED_SECONDS);

  const gdouble low = get_number (analysis, "min-frequency");
  const gdouble high = get_number (analysis, "max-frequency");
  const gdouble hertz =
      iq ? (high > low ? high - low : grid.rate) : (high ? high : grid.rate / 2) - low;
  const gboolean warped = spec_property_is (view, "frequency-scale", "log") ||
      spec_property_is (view, "frequency-scale", "mel");
  const gdouble rows = grid.is_spectrum ? grid.columns : PLOT_SHARE * subject.height / panels;
  grid.fft_size_for_rows =
      (warped && !iq ? WARPED_STRETCH : 1) * rows * grid.rate / fmax (hertz, 1e-3);

  /* The lowest mel bands are narrow, and each needs a few bins. */
  grid.fft_size_for_rows = fmax (grid.fft_size_for_rows, 16 * get_number (analysis, "mel-bands"));
  return grid;
}

static gdouble
round_size (gdouble samples)
{
  return exp2 (round (log2 (CLAMP (samples, SHORTEST_WINDOW, SPEC_MAX_FFT_SIZE))));
}

static gdouble
choose_window (GstElement *analysis, const Grid *grid)
{
  /* The narrowest bands are about 1 Hz wide. */
  if (has_bands (analysis))
    return fmin (MAX (grid->rate, SHORTEST_WINDOW), SPEC_MAX_FFT_SIZE);
  if (grid->is_spectrum)
    return round_size (fmin (grid->fft_size_for_rows, grid->samples / FEWEST_WINDOWS));
  const gdouble samples_per_column = grid->samples / grid->columns;
  const gdouble balanced =
      fmax (sqrt (WINDOW_BALANCE * samples_per_column * grid->fft_size_for_rows),
          fmin (SHORT_WINDOW, grid->samples / 4));
  return round_size (fmin (balanced, MOST_BINS_PER_ROW * grid->fft_size_for_rows));
}

/* Returns the window's size. */
static gdouble
choose_sizes (GstElement *analysis, const Grid *grid)
{
  if (!spec_arguments_have_set (analysis, "fft-size")) {
    set_default_number (analysis, "window-size", choose_window (analysis, grid));
    const gdouble window = get_number (analysis, "window-size");
    const gdouble wanted = round_size (fmin (grid->fft_size_for_rows, MOST_ZERO_PADDING * window));
    if (window > 0)
      set_default_number (
          analysis, "fft-size", has_bands (analysis) ? window : fmax (window, wanted));
  }
  const gdouble window = get_number (analysis, "window-size");
  return window > 0 ? window : get_number (analysis, "fft-size");
}

/* Windows overlap by at least half, so that no click falls between them. */
static void
choose_hop (GstElement *analysis, const Grid *grid, gdouble window)
{
  const gdouble per_frame = grid->samples / (grid->columns * FRAMES_PER_COLUMN);
  const gboolean many_frames = grid->is_spectrum || per_frame > 8 * window;
  const gdouble hop = many_frames ? window / 2 : CLAMP (per_frame, window / 64, window / 4);
  set_default_number (analysis, "hop-size", fmax (hop, 1));
}

/* Frames that share a column are pooled where they are computed, which is much quicker. */
static void
choose_average (GstElement *analysis, GstElement *view, const Grid *grid)
{
  const gdouble hop = get_number (analysis, "hop-size");
  if (grid->is_spectrum || hop == 0 || spec_arguments_have_set (analysis, "average") ||
      spec_arguments_have_set (analysis, "average-time"))
    return;
  const gdouble frames = grid->samples / hop / (grid->columns * FRAMES_PER_COLUMN);
  set_default_number (analysis, "average", CLAMP (frames, 1, G_MAXINT));
  spec_arguments_set_default (
      analysis, "average-mode", spec_property_is (view, "pooling", "mean") ? "mean" : "max");
}

static const char *
choose_scaling (GstElement *analysis)
{
  /* A sum over bins with any weights is not on the scale of dBFS. */
  if (get_number (analysis, "mel-bands") > 0 || spec_arguments_have_set (analysis, "filterbank"))
    return "none";
  if (has_bands (analysis))
    return spec_property_is (analysis, "bands", "millidecade") ? "density" : "band";
  return spec_arguments_have_set (analysis, "calibration") ? "density" : "full-scale";
}

/* Padding lets a sound at either end of a run show, but its edges spread each tone over all
 * frequencies. That would pass for noise in a spectrum, and in a long deployment, where every
 * column may hold the end of a run. */
static gboolean
needs_padding (GstElement *analysis, const Grid *grid, gboolean is_folder)
{
  const gdouble fft_size = get_number (analysis, "fft-size");
  if (grid->is_spectrum)
    return grid->samples < fft_size;
  return !is_folder || grid->samples / grid->columns < fft_size;
}

void
spec_picture_choose_analysis (GstElement *analysis, GstElement *view, SpecPictureSubject subject)
{
  if (!spec_property_is (analysis, "preset", "none"))
    return;
  const Grid grid = measure_grid (analysis, view, subject);
  const gdouble window = choose_sizes (analysis, &grid);
  choose_hop (analysis, &grid, window);

  /* I/Q that is mirrored in time would show each signal on the wrong side of the centre. */
  if (needs_padding (analysis, &grid, subject.is_folder))
    spec_arguments_set_default (
        analysis, "padding", spec_property_is (analysis, "input", "iq") ? "zero" : "reflect");
  if (spec_property_is (analysis, "output", "complex"))
    return;
  spec_arguments_set_default (analysis, "scaling", choose_scaling (analysis));
  if (subject.seconds > 0)
    choose_average (analysis, view, &grid);
}
