#include "cli/picture/analysis.h"

#include <math.h>

#include "engine/plan/plan.h"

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
/* Unrelated channels have a coherence of about 1 over the number of windows in its average, where
 * these overlap by half. Cross-spectra need as many, for what is unrelated to cancel. */
#define WINDOWS_FOR_PAIRS 32
/* A delay between two channels costs coherence unless the window is much longer, so pairs get at
 * least this one, however low their panels are. */
#define WINDOW_FOR_PAIRS 1024
/* Short audio gets a shorter window, which gives about this many averages. */
#define FEWEST_PAIR_AVERAGES 16

/* The picture in units of the analysis. */
typedef struct {
  gboolean is_spectrum;
  gboolean has_bands;
  gboolean has_pairs;
  gdouble rate;
  gdouble samples;
  gdouble run_samples; /* or 0 */
  gdouble columns;
  gdouble fft_size_for_rows; /* gives one bin to each pixel along the frequency axis */
} Grid;

static SpecSettings
resolve (const SpecChoices *choices)
{
  SpecSettings settings;
  spec_choices_resolve (choices, &settings);
  return settings;
}

static Grid
measure_grid (const SpecSettings *s, const SpecPictureSubject *subject, gint panels)
{
  Grid grid = {.is_spectrum = subject->is_spectrum,
      .has_bands = s->bands != SPEC_BANDS_NONE,
      .has_pairs = spec_output_has_pairs (s->output),
      .rate = s->rate ? s->rate : subject->rate,
      .columns = PLOT_SHARE * subject->width};
  grid.samples = grid.rate * (subject->seconds > 0 ? subject->seconds : ASSUMED_SECONDS);
  grid.run_samples = grid.rate * subject->run_seconds;

  const gboolean iq = s->input == SPEC_INPUT_IQ;
  const gdouble low = s->min_frequency;
  const gdouble high = s->max_frequency;
  const gdouble hertz =
      iq ? (high > low ? high - low : grid.rate) : (high ? high : grid.rate / 2) - low;
  const gdouble rows = grid.is_spectrum ? grid.columns : PLOT_SHARE * subject->height / panels;
  grid.fft_size_for_rows =
      (subject->is_warped && !iq ? WARPED_STRETCH : 1) * rows * grid.rate / fmax (hertz, 1e-3);

  /* The lowest mel bands are narrow, and each needs a few bins. */
  grid.fft_size_for_rows = fmax (grid.fft_size_for_rows, 16 * s->mel_bands);
  return grid;
}

static gdouble
round_size (gdouble samples)
{
  return exp2 (round (log2 (CLAMP (samples, SHORTEST_WINDOW, SPEC_MAX_FFT_SIZE))));
}

static gdouble
choose_window (const Grid *grid)
{
  /* The narrowest bands are about 1 Hz wide. */
  if (grid->has_bands)
    return fmin (MAX (grid->rate, SHORTEST_WINDOW), SPEC_MAX_FFT_SIZE);
  if (grid->has_pairs)
    return round_size (fmax (grid->fft_size_for_rows, WINDOW_FOR_PAIRS));
  if (grid->is_spectrum)
    return round_size (fmin (grid->fft_size_for_rows, grid->samples / FEWEST_WINDOWS));
  const gdouble samples_per_column = grid->samples / grid->columns;
  const gdouble balanced =
      fmax (sqrt (WINDOW_BALANCE * samples_per_column * grid->fft_size_for_rows),
          fmin (SHORT_WINDOW, grid->samples / 4));
  return round_size (fmin (balanced, MOST_BINS_PER_ROW * grid->fft_size_for_rows));
}

static void
choose_sizes (SpecChoices *choices, const Grid *grid)
{
  const gdouble ideal = choose_window (grid);
  gdouble longest = grid->run_samples > 0 ? round_size (grid->run_samples / 2) : ideal;
  if (grid->has_pairs)
    longest =
        fmin (longest, round_size (2 * grid->samples / (WINDOWS_FOR_PAIRS * FEWEST_PAIR_AVERAGES)));
  spec_choices_set_default_number (choices, "window-size", fmin (ideal, longest));
  /* A frame then needs no more audio than its window holds. */
  if (grid->run_samples > 0 || grid->has_pairs)
    spec_choices_set_default (choices, "window-align", "left");
  const gdouble window = resolve (choices).window_size;
  const gdouble wanted = round_size (fmin (grid->fft_size_for_rows, MOST_ZERO_PADDING * window));
  const gdouble for_bands = grid->run_samples > 0 || grid->has_pairs ? ideal : window;
  spec_choices_set_default_number (
      choices, "fft-size", fmax (window, grid->has_bands ? for_bands : wanted));
}

/* Windows overlap by at least half, so that no click falls between them. */
static void
choose_hop (SpecChoices *choices, const Grid *grid)
{
  const gdouble window = resolve (choices).window_size;
  const gdouble per_frame = grid->samples / (grid->columns * FRAMES_PER_COLUMN);
  const gboolean many_frames = grid->is_spectrum || grid->has_pairs || per_frame > 8 * window;
  const gdouble hop = many_frames ? window / 2 : CLAMP (per_frame, window / 64, window / 4);
  /* Timestamps cannot tell frames apart that lie within a nanosecond. */
  const gdouble least = fmin (ceil (grid->rate / SPEC_SECOND), ceil (window / 2));
  spec_choices_set_default_number (choices, "hop-size", fmax (floor (hop), least));
}

static gboolean
has_given_average (const SpecChoices *choices)
{
  return spec_choices_is_set (choices, "average") || resolve (choices).average_time != 0;
}

void
spec_picture_average_pairs (SpecChoices *choices)
{
  const SpecSettings s = resolve (choices);
  if (spec_output_has_pairs (s.output) && !has_given_average (choices))
    spec_choices_set_default_number (
        choices, "average", WINDOWS_FOR_PAIRS * MAX (s.window_size / 2 / s.hop_size, 1));
}

/* Frames that share a column are pooled where they are computed, which is much quicker. */
static void
choose_average (SpecChoices *choices, const Grid *grid, gboolean pools_means)
{
  if (has_given_average (choices))
    return;
  const SpecSettings s = resolve (choices);
  const gdouble frames = grid->samples / s.hop_size / (grid->columns * FRAMES_PER_COLUMN);
  const gint least = grid->has_pairs ? s.average : 1;
  spec_choices_set_default_number (choices, "average", CLAMP (floor (frames), least, G_MAXINT));
  spec_choices_set_default (
      choices, "average-mode", pools_means || grid->has_pairs ? "mean" : "max");
}

static const char *
choose_scaling (const SpecChoices *choices, const SpecSettings *s)
{
  /* A sum over bins with any weights is not on the scale of dBFS. */
  if (s->mel_bands > 0 || spec_choices_is_set (choices, "filterbank"))
    return "none";
  if (s->bands != SPEC_BANDS_NONE)
    return s->bands == SPEC_BANDS_MILLIDECADE ? "density" : "band";
  const gboolean is_calibrated = spec_choices_is_set (choices, "calibration") ||
      spec_choices_is_set (choices, "unit-reference");
  return is_calibrated ? "density" : "full-scale";
}

void
spec_picture_choose_scaling (SpecChoices *choices)
{
  const SpecSettings s = resolve (choices);
  if (s.preset == SPEC_PRESET_NONE && s.output != SPEC_OUTPUT_COMPLEX)
    spec_choices_set_default (choices, "scaling", choose_scaling (choices, &s));
}

/* Padding lets a sound at either end of a run show, but its edges spread each tone over all
 * frequencies. That would pass for noise in a spectrum, and in a long deployment, where every
 * column may hold the end of a run. In pairs it would pass for coherence. */
static gboolean
needs_padding (const Grid *grid, gint fft_size, gboolean is_folder)
{
  if (grid->has_pairs)
    return FALSE;
  if (grid->is_spectrum)
    return grid->samples < fft_size;
  return !is_folder || grid->samples / grid->columns < fft_size;
}

gboolean
spec_picture_choose_analysis (
    SpecChoices *choices, const SpecPictureSubject *subject, GError **error)
{
  const SpecSettings s = resolve (choices);
  const SpecInput input = {.channels = subject->channels, .rate = subject->rate};
  if (!spec_plan_check_input (&s, &input, error))
    return FALSE;
  const gboolean iq = s.input == SPEC_INPUT_IQ;
  const gboolean has_pairs = spec_output_has_pairs (s.output);
  const gint panels = MAX (spec_settings_count_rows (&s, subject->channels / (iq ? 2 : 1)), 1);
  if (subject->height < panels && has_pairs && s.reference_channel < 0)
    return spec_refuse_settings (error,
        "The picture has no room for %d pairs of channels. Set reference-channel to compare one "
        "channel with the others.",
        panels);
  if (subject->height < panels)
    return spec_refuse_settings (
        error, "--size needs a height of at least %d, a row for each channel.", panels);
  if (has_pairs && subject->is_spectrum && !has_given_average (choices))
    spec_choices_set_default (choices, "average", "0");
  if (s.preset != SPEC_PRESET_NONE)
    return TRUE;

  const Grid grid = measure_grid (&s, subject, panels);
  if (!spec_choices_is_set (choices, "fft-size"))
    choose_sizes (choices, &grid);
  choose_hop (choices, &grid);

  /* I/Q that is mirrored in time would show each signal on the wrong side of the centre. */
  if (needs_padding (&grid, resolve (choices).fft_size, subject->is_folder))
    spec_choices_set_default (choices, "padding", iq ? "zero" : "reflect");
  if (s.output == SPEC_OUTPUT_COMPLEX)
    return TRUE;
  spec_picture_choose_scaling (choices);
  if (!grid.is_spectrum)
    spec_picture_average_pairs (choices);
  if (subject->seconds > 0 && !grid.is_spectrum)
    choose_average (choices, &grid, subject->pools_means);
  return TRUE;
}
