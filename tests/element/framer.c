/* The framer without a pad: random framings and cuts, where each sample is its own position. */
#include "engine/run/framer.h"

#include "tests/support/settings.h"

#define TRIALS 6000
#define CHANNELS 2

typedef struct {
  SpecPlan *plan;
  guint batch_frames;
  gint64 samples; /* of the whole run */
  guint8 *slots[2];
  gint64 next_frame;
  guint jobs_in_place;
} Trial;

static gint32
sample_at (gint64 position, guint channel)
{
  return position * CHANNELS + channel + 1;
}

/* A fresh allocation each time lets a sanitizer see a read of an old slot. */
static guint8 *
take_slot (gpointer data)
{
  Trial *trial = data;
  g_free (trial->slots[0]);
  trial->slots[0] = trial->slots[1];
  return trial->slots[1] = g_malloc0 (spec_framer_slot_bytes (trial->plan, trial->batch_frames));
}

static void
check_sample (const Trial *trial, const SpecSegment *segment, gint64 position)
{
  const gint64 index = position - segment->first_sample;
  g_assert_true (index >= 0 && index < segment->sample_count);
  for (guint channel = 0; channel < CHANNELS; channel++) {
    const gsize offset = trial->plan->input.planar
        ? channel * segment->plane_stride + index * sizeof (gint32)
        : (index * CHANNELS + channel) * sizeof (gint32);
    g_assert_cmpint (
        *(const gint32 *) (segment->samples + offset), ==, sample_at (position, channel));
  }
}

static void
check_position (const Trial *trial, const SpecSegment *segment, gint64 position)
{
  const SpecPlan *plan = trial->plan;
  if (position < 0 || position >= spec_plan_run_samples (plan, trial->samples))
    return;
  check_sample (trial, segment, position * plan->framing.down / plan->framing.up);
  if (plan->resampling) {
    check_sample (
        trial, segment, MAX (spec_resampling_input_start (plan->resampling, position), 0));
    check_sample (trial, segment,
        MIN (spec_resampling_input_end (plan->resampling, position), trial->samples) - 1);
  }
}

/* The job must hold what its frames read of the whole run, even if it left before the run's end. */
static void
check_samples (const Trial *trial, const SpecSegment *segment)
{
  const SpecPlan *plan = trial->plan;
  const SpecSettings *s = &plan->settings;
  const gint64 length = spec_plan_run_length (plan, trial->samples);
  const gint64 samples = spec_plan_run_samples (plan, trial->samples);
  for (gint64 frame = 0; frame < segment->frames; frame++) {
    const gint64 start = spec_segment_window_start (plan, segment) + frame * s->hop_size;
    for (gint64 position = start; position < start + s->window_size; position++) {
      const gint64 index = spec_padded_index (s->padding, position, length);
      g_assert_cmpint (spec_padded_index (s->padding, position, segment->run_length), ==, index);
      g_assert_true (index < samples || segment->run_samples == samples);
      check_position (trial, segment, index);
      check_position (trial, segment, index - 1);
    }
  }
}

static gboolean
check_job (gpointer data, const SpecSegment *segment, gboolean partial, gboolean in_place)
{
  Trial *trial = data;
  const gint64 average = trial->plan->settings.average;
  g_assert_cmpint (segment->first_frame, ==, trial->next_frame);
  g_assert_true (segment->frames >= 1 && segment->frames <= trial->batch_frames);
  g_assert_cmpint (
      segment->sample_count, <=, spec_segment_max_samples (trial->plan, segment->frames));
  trial->next_frame += segment->frames;
  trial->jobs_in_place += in_place;

  if (!partial)
    g_assert_cmpint (segment->first_frame % average, ==, 0);
  else if (average != 0)
    g_assert_cmpint (segment->first_frame / average, ==, (trial->next_frame - 1) / average);
  check_samples (trial, segment);
  return TRUE;
}

static SpecPlan *
draw_plan (GRand *random)
{
  static const char *const paddings[] = {"none", "zero", "reflect", "kaldi", "causal"};
  const gint size = g_rand_int_range (random, 2, 24);
  g_autofree char *text = g_strdup_printf (
      "window=rectangular fft-size=%d window-size=%d hop-size=%d window-align=%s padding=%s "
      "pad-to-multiple=%d drop-last-frame=%s average=%d rate=%d resampler=%s",
      size, g_rand_boolean (random) ? size : g_rand_int_range (random, 1, size + 1),
      g_rand_int_range (random, 1, g_rand_boolean (random) ? 8 : 70),
      g_rand_boolean (random) ? "left" : "center",
      paddings[g_rand_int_range (random, 0, G_N_ELEMENTS (paddings))],
      g_rand_boolean (random) ? 0 : g_rand_int_range (random, 1, 90),
      g_rand_boolean (random) ? "true" : "false",
      g_rand_boolean (random) ? 1 : g_rand_int_range (random, 0, 12),
      g_rand_boolean (random) ? 0 : 1000 * g_rand_int_range (random, 3, 30),
      g_rand_int_range (random, 0, 4) ? "torchaudio" : "hq");
  const SpecInput input = {
      SPEC_FORMAT_S32, FALSE, g_rand_boolean (random), CHANNELS, .rate = 16000};
  return spec_test_plan (text, &input);
}

static void
push_samples (SpecFramer *framer, const SpecPlan *plan, gint64 first, gint64 count, gboolean lend)
{
  g_autofree gint32 *samples = g_new (gint32, count * CHANNELS);
  for (gint64 i = 0; i < count; i++)
    for (guint channel = 0; channel < CHANNELS; channel++)
      samples[plan->input.planar ? channel * count + i : i * CHANNELS + channel] =
          sample_at (first + i, channel);
  const SpecChunk chunk = {.data = (const guint8 *) samples,
      .count = count,
      .plane_stride = count * sizeof (gint32),
      .in_place = lend};
  g_assert_true (spec_framer_push (framer, &chunk));
}

static void
run_through (SpecFramer *framer, Trial *trial, GRand *random)
{
  trial->samples = g_rand_int_range (random, 0,
      g_rand_boolean (random) ? 30 : 400 + 2 * (gint) spec_segment_max_samples (trial->plan, 1));
  trial->next_frame = 0;
  for (gint64 first = 0, count; first < trial->samples; first += count) {
    count = g_rand_int_range (random, 1, g_rand_boolean (random) ? 4 : 150);
    count = MIN (count, trial->samples - first);
    push_samples (framer, trial->plan, first, count, g_rand_boolean (random));
    if (g_rand_int_range (random, 0, 4) == 0) {
      g_assert_true (spec_framer_emit_ready (framer));
      g_assert_false (spec_framer_has_ready (framer));
    }
  }
  g_assert_true (spec_framer_end_run (framer));
  spec_framer_reset (framer);
  g_assert_cmpint (trial->next_frame, ==, spec_plan_count_frames (trial->plan, trial->samples));
}

static void
test_jobs_hold_what_their_frames_read (void)
{
  static const SpecFramerFuncs funcs = {take_slot, check_job, NULL};
  guint jobs_in_place = 0;
  for (guint seed = 0; seed < TRIALS; seed++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (seed);
    g_autoptr (SpecPlan) plan = draw_plan (random);
    Trial trial = {plan, .batch_frames = spec_framer_round_batch (plan, 1 + seed % 13)};
    SpecFramer *framer = spec_framer_new (plan, trial.batch_frames, 1, &funcs, &trial);
    run_through (framer, &trial, random);
    run_through (framer, &trial, random);
    g_free (framer);
    g_free (trial.slots[0]);
    g_free (trial.slots[1]);
    jobs_in_place += trial.jobs_in_place;
  }
  g_assert_cmpuint (jobs_in_place, >, TRIALS);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func (
      "/framer/jobs-hold-what-their-frames-read", test_jobs_hold_what_their_frames_read);
  return g_test_run ();
}
