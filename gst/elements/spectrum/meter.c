#include "gst/elements/spectrum/meter.h"

#include <string.h>

#include "engine/plan/choices.h"
#include "engine/run/executor.h"
#include "gst/elements/spectrum/windows.h"
#include "gst/lib/quick-math.h"

/* Where the stock spectrum element puts its intervals and its windows.
 *
 * An interval starts with whole windows, end to end, and the samples after the last are not
 * analysed. An interval shorter than a window has one window, which ends where it does. */

typedef struct {
  guint rate;
  guint fft_size;
  guint64 whole_samples; /* an interval is this many samples, and `fraction` billionths of one */
  guint64 fraction;

  /* Of the current interval. */
  guint64 length;
  guint64 position;
  GstClockTime timestamp;
  guint64 owed; /* billionths of a sample by which the intervals so far were too short */
} Intervals;

typedef struct {
  gsize samples;
  gboolean is_analysed;     /* FALSE for the samples after an interval's last window */
  gboolean is_whole_window; /* the samples are just one window, and no later one needs them */
  gboolean ends_window;
  gboolean ends_interval;
  GstClockTime timestamp; /* of the interval that the samples belong to */
} Step;

static void
init_intervals (Intervals *self, GstClockTime interval, guint rate, guint fft_size)
{
  const guint64 samples = gst_util_uint64_scale (interval, rate, GST_SECOND);
  *self = (Intervals){.rate = rate,
      .fft_size = fft_size,
      .whole_samples = samples,
      .fraction = interval % GST_SECOND * rate % GST_SECOND,
      .length = samples};
}

/* An owed sample lengthens not the next interval but the one after it, as in the stock element. */
static void
start_next_interval (Intervals *self)
{
  if (GST_CLOCK_TIME_IS_VALID (self->timestamp))
    self->timestamp += gst_util_uint64_scale (self->length, GST_SECOND, self->rate);
  self->length = MAX (self->whole_samples, 1) + self->owed / GST_SECOND;
  self->owed = self->owed % GST_SECOND + self->fraction;
  self->position = 0;
}

/* Moves on to the next end of a window or an interval, but by `available` samples at most. */
static Step
take_step (Intervals *self, gsize available)
{
  const guint64 rest_of_window = self->fft_size - self->position % self->fft_size;
  const guint64 rest_of_interval = self->length - self->position;
  Step step = {.samples = MIN (available, MIN (rest_of_window, rest_of_interval)),
      .timestamp = self->timestamp};
  step.ends_interval = step.samples == rest_of_interval;
  step.ends_window =
      step.samples == rest_of_window || (step.ends_interval && self->length < self->fft_size);
  /* The window of a short interval takes the rest of its samples from the intervals before. */
  const gboolean windows_reach_back = self->whole_samples < self->fft_size;
  step.is_analysed = windows_reach_back || rest_of_window <= rest_of_interval;
  step.is_whole_window = !windows_reach_back && step.samples == self->fft_size;
  self->position += step.samples;
  if (step.ends_interval)
    start_next_interval (self);
  return step;
}

/* The meter itself. */

#define MAX_BANDS (SPEC_MAX_FFT_SIZE / 2 + 1)
/* The most numbers in one window of all channels: 256 MB of floats. */
#define MAX_WINDOW_VALUES (1 << 26)
/* A batch has about this many samples, which stay in the processor's cache. */
#define BATCH_VALUES (1 << 15)
#define FEWEST_BATCH_ROWS 16

/* The engine's lowest floor, and a level just above it. Anything lower is digital silence. */
#define LOG_FLOOR "1.2e-38"
#define SILENCE_DB -379.0f

/* An interval that has ended, and whose last windows are still in the batch. */
typedef struct {
  guint windows; /* of the batch that come before its end */
  GstClockTime timestamp;
} Ending;

struct SpecMeter {
  guint channels;
  guint bands;
  guint sample_bytes;
  SpecReadingFunc report;
  gpointer data;
  SpecMeterOptions options;
  Intervals intervals;
  SpecWindows *windows;
  SpecExecutor *executor;

  /* The batch. */
  guint capacity;
  guint waiting;
  float *windowed; /* [capacity][channels][fft size] */
  float *spectra;  /* [capacity][channels][bands] of dB, or with phases of complex numbers */
  GArray *endings;

  /* The sums of the current interval, each [channels][bands], and the windows in them. */
  float *magnitudes;
  float *phases;
  guint64 magnitude_count;
  guint64 phase_count;
};

static gsize
count_values (const SpecMeter *self)
{
  return (gsize) self->channels * self->bands;
}

/* The message must be posted before its audio goes on, so a batch is at most one buffer and one
 * interval of audio. The CPU is done with that before a GPU would have been reached. */
static gboolean
open_executor (SpecMeter *self, GError **error)
{
  const guint size = self->intervals.fft_size;
  g_autofree char *text = g_strdup_printf ("fft-size=%u hop-size=%u window=rectangular %s", size,
      size, self->options.with_phases ? "output=complex" : "log=db log-floor=" LOG_FLOOR);
  g_auto (SpecChoices) choices = {0};
  if (!spec_choices_parse (&choices, text, error))
    return FALSE;
  SpecSettings settings;
  spec_choices_resolve (&choices, &settings);
  const SpecInput input = {.format = SPEC_FORMAT_F32,
      .big_endian = G_BYTE_ORDER == G_BIG_ENDIAN,
      .channels = 1,
      .rate = self->intervals.rate};
  g_autoptr (SpecPlan) plan = spec_plan_new (&settings, &input, error);

  SpecOptions options = spec_default_options;
  options.backend = SPEC_CHOOSE_CPU;
  options.threads = 1;
  spec_executor_close (self->executor);
  return plan &&
      spec_executor_open (
          self->executor, plan, &options, &(SpecWorkload){.use = SPEC_USE_MEMORY}, error);
}

SpecMeter *
spec_meter_new (const GstAudioInfo *audio, SpecMeterShape shape, SpecReadingFunc report,
    gpointer data, GError **error)
{
  const guint channels = shape.separates_channels ? audio->channels : 1;
  const guint size = 2 * shape.bands - 2;
  const guint most_bands = MIN (MAX_BANDS, MAX_WINDOW_VALUES / channels / 2 + 1);
  if (shape.bands > most_bands) {
    spec_refuse_settings (
        error, "bands=%u is more than can be computed. Use %u or fewer.", shape.bands, most_bands);
    return NULL;
  }

  SpecMeter *self = g_new (SpecMeter, 1);
  const guint rows = MAX (BATCH_VALUES / size, FEWEST_BATCH_ROWS);
  *self = (SpecMeter){
      .channels = channels,
      .bands = shape.bands,
      .sample_bytes = audio->bpf,
      .report = report,
      .data = data,
      .windows = spec_windows_new (audio, !shape.separates_channels, size),
      .executor = spec_executor_new (),
      .capacity = MAX (rows / channels, 1),
      .endings = g_array_new (FALSE, FALSE, sizeof (Ending)),
  };
  init_intervals (&self->intervals, shape.interval, audio->rate, size);
  self->windowed = g_new (float, (gsize) self->capacity *channels *size);
  self->spectra = g_new (float, 2 * count_values (self) * self->capacity);
  self->magnitudes = g_new0 (float, count_values (self));
  self->phases = g_new0 (float, count_values (self));
  return self;
}

void
spec_meter_free (SpecMeter *self)
{
  spec_executor_free (self->executor);
  spec_windows_free (self->windows);
  g_array_unref (self->endings);
  g_free (self->windowed);
  g_free (self->spectra);
  g_free (self->magnitudes);
  g_free (self->phases);
  g_free (self);
}

static void
clear_sums (SpecMeter *self)
{
  memset (self->magnitudes, 0, count_values (self) * sizeof (float));
  memset (self->phases, 0, count_values (self) * sizeof (float));
  self->magnitude_count = self->phase_count = 0;
}

void
spec_meter_restart (SpecMeter *self)
{
  self->intervals.position = self->intervals.owed = 0;
  self->waiting = 0;
  clear_sums (self);
}

/* NaN stays NaN. */
static inline float
apply_threshold (float db, float threshold)
{
  return db < MAX (threshold, SILENCE_DB) ? threshold : db;
}

SPEC_WIDE_VECTORS static void
add_levels (SpecMeter *self, const float *restrict levels)
{
  const float threshold = self->options.threshold;
  const gsize count = count_values (self);
  float *restrict sums = self->magnitudes;
  for (gsize i = 0; i < count; i++)
    sums[i] += apply_threshold (levels[i], threshold);
}

SPEC_WIDE_VECTORS static void
add_complex (SpecMeter *self, float *restrict pairs)
{
  /* The two outer bands are real. Rounding could turn a phase of pi into -pi there. */
  const gsize count = count_values (self);
  for (gsize i = 0; i < count; i += self->bands)
    pairs[2 * i + 1] = pairs[2 * (i + self->bands) - 1] = 0;

  const float threshold = self->options.threshold;
  float *restrict magnitudes = self->magnitudes;
  float *restrict phases = self->phases;
  for (gsize i = 0; i < count; i++) {
    const float re = pairs[2 * i];
    const float im = pairs[2 * i + 1];
    const float db = (float) (10 * G_LN2 / G_LN10) * spec_quick_log2 (re * re + im * im);
    magnitudes[i] += apply_threshold (db, threshold);
    phases[i] += spec_quick_atan2 (im, re);
  }
  self->phase_count++;
}

static void
add_spectra (SpecMeter *self, guint first, guint end)
{
  for (gsize window = first; window < end; window++) {
    if (self->options.with_phases)
      add_complex (self, self->spectra + 2 * window * count_values (self));
    else
      add_levels (self, self->spectra + window * count_values (self));
    self->magnitude_count++;
  }
}

static void
report_interval (SpecMeter *self, GstClockTime timestamp)
{
  const float magnitude_count = self->magnitude_count;
  const float phase_count = MAX (self->phase_count, 1);
  for (gsize i = 0; i < count_values (self); i++) {
    self->magnitudes[i] /= magnitude_count;
    self->phases[i] /= phase_count;
  }
  const float *phases = self->options.with_phases ? self->phases : NULL;
  self->report (&(SpecReading){timestamp, self->channels, self->magnitudes, phases}, self->data);
  clear_sums (self);
}

static gboolean
finish_batch (SpecMeter *self, GError **error)
{
  const SpecRun run = {.samples = (const guint8 *) self->windowed,
      .sample_count = (gint64) self->waiting * self->channels * self->intervals.fft_size,
      .output = self->spectra};
  if (self->waiting > 0 &&
      !spec_executor_analyse_runs (
          self->executor, &run, 1, SPEC_MEMORY_PLAIN, SPEC_MEMORY_PLAIN, error))
    return FALSE;

  guint added = 0;
  for (guint i = 0; i < self->endings->len; i++) {
    const Ending *ending = &g_array_index (self->endings, Ending, i);
    add_spectra (self, added, ending->windows);
    added = ending->windows;
    report_interval (self, ending->timestamp);
  }
  add_spectra (self, added, self->waiting);
  g_array_set_size (self->endings, 0);
  self->waiting = 0;
  return TRUE;
}

/* The windows that wait are finished under the options of their own time. */
static gboolean
take_options (SpecMeter *self, SpecMeterOptions options, GError **error)
{
  const gboolean needs_plan =
      !spec_executor_get_plan (self->executor) || options.with_phases != self->options.with_phases;
  if (!needs_plan && options.threshold == self->options.threshold)
    return TRUE;
  if (!finish_batch (self, error))
    return FALSE;
  self->options = options;
  return !needs_plan || open_executor (self, error);
}

static void
add_samples (SpecMeter *self, const guint8 *samples, Step step)
{
  float *window =
      self->windowed + (gsize) self->waiting * self->channels * self->intervals.fft_size;
  if (step.is_whole_window) {
    spec_windows_convert (self->windows, samples, window);
  } else if (step.is_analysed) {
    spec_windows_add (self->windows, samples, step.samples);
    if (step.ends_window)
      spec_windows_get (self->windows, window);
  }
  self->waiting += step.ends_window;
}

gboolean
spec_meter_add (SpecMeter *self, const guint8 *samples, gsize count, GstClockTime timestamp,
    SpecMeterOptions options, GError **error)
{
  if (!take_options (self, options, error))
    return FALSE;
  /* An interval that starts with a buffer takes its timestamp. Others count on from the last. */
  if (self->intervals.position == 0)
    self->intervals.timestamp = timestamp;
  while (count > 0) {
    const Step step = take_step (&self->intervals, count);
    add_samples (self, samples, step);
    samples += step.samples * self->sample_bytes;
    count -= step.samples;
    if (step.ends_interval)
      g_array_append_vals (self->endings, &(Ending){self->waiting, step.timestamp}, 1);
    if (self->waiting == self->capacity && !finish_batch (self, error))
      return FALSE;
  }
  return self->endings->len == 0 || finish_batch (self, error);
}
