/* gpuistft behind gpuspectrogram, and behind an application that stands between the two. */
#include <gst/audio/audio.h>

#include "gst/lib/internal.h"
#include "tests/cuda/double.h"
#include "tests/element/cases.h"
#include "tests/support/environment.h"

#define SMALL "output=complex fft-size=64 hop-size=16 padding=reflect "
#define RATE 44100

/* `inverse` is in `harness`, and so is `analysis` unless the test plays the application. */
typedef struct {
  GstHarness *harness;
  GstElement *analysis;
  GstElement *inverse;
  GstBus *bus;
  SpecInput input;
  guint64 offset; /* that the next output must have */
} Trip;

static Trip *
new_trip_of (const char *launch_line)
{
  Trip *trip = g_new0 (Trip, 1);
  g_autoptr (GError) error = NULL;
  g_autoptr (GstElement) bin = gst_parse_bin_from_description (launch_line, TRUE, &error);
  fail_if (error, "%s", error->message);
  spec_rig_watch (gst_object_ref_sink (bin));
  trip->bus = gst_bus_new ();
  gst_element_set_bus (bin, trip->bus);
  trip->analysis = gst_bin_get_by_name (GST_BIN (bin), "analysis");
  trip->inverse = gst_bin_get_by_name (GST_BIN (bin), "inverse");
  trip->harness = gst_harness_new_with_element (bin, "sink", "src");
  gst_harness_set_live (trip->harness, FALSE);
  return trip;
}

static void
free_trip (Trip *trip)
{
  assert_equals_int (gst_harness_buffers_in_queue (trip->harness), 0);
  GstMessage *stray = gst_bus_pop_filtered (trip->bus, GST_MESSAGE_ERROR | GST_MESSAGE_WARNING);
  fail_if (stray, "unexpected: %s", gst_structure_to_string (gst_message_get_structure (stray)));
  gst_bus_set_flushing (trip->bus, TRUE);
  gst_harness_teardown (trip->harness);
  gst_clear_object (&trip->analysis);
  gst_clear_object (&trip->inverse);
  gst_object_unref (trip->bus);
  g_free (trip);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Trip, free_trip)

static void
send (Trip *trip, GstEvent *event)
{
  fail_unless (gst_harness_push_event (trip->harness, event));
}

static void
drain (Trip *trip)
{
  g_autoptr (GstQuery) query = gst_query_new_drain ();
  gst_pad_peer_query (trip->harness->srcpad, query);
}

static void
set_input (Trip *trip, guint channels, guint rate)
{
  const gboolean is_first = trip->input.channels == 0;
  trip->input = (SpecInput){.format = SPEC_FORMAT_F32, .channels = channels, .rate = rate};
  g_autoptr (GstCaps) caps = spec_rig_input_caps (&trip->input);
  if (is_first)
    gst_harness_set_src_caps (trip->harness, gst_caps_ref (caps));
  else
    send (trip, gst_event_new_caps (caps));
}

/* Unless `analysis` says otherwise, only the inverse runs on the suite's back end. */
static Trip *
new_trip (const char *analysis, const char *inverse, guint channels)
{
  g_autofree char *line = g_strdup_printf (
      "gpuspectrogram name=analysis backend=cpu batch-frames=64 %s ! gpuistft name=inverse "
      "backend=%s %s",
      analysis, spec_rig_backend (), inverse);
  Trip *trip = new_trip_of (line);
  set_input (trip, channels, RATE);
  return trip;
}

static SpecRigRun
noise (const Trip *trip, gint64 length, GstClockTime start)
{
  return (SpecRigRun){
      .input = trip->input, .signal = spec_signal_noise (length, 1, length), .start = start};
}

/* Returns the first flow that is not OK. */
static GstFlowReturn
push (Trip *trip, const SpecRigRun *run, gint64 first, gint64 end, gint64 step)
{
  GstFlowReturn flow = GST_FLOW_OK;
  for (; first < end && flow == GST_FLOW_OK; first += step)
    flow = gst_harness_push (trip->harness, spec_run_buffer (run, first, MIN (step, end - first)));
  return flow;
}

static void
push_run (Trip *trip, const SpecRigRun *run, gint64 step)
{
  assert_equals_int (push (trip, run, 0, run->signal.length, step), GST_FLOW_OK);
}

static void
finish (Trip *trip)
{
  send (trip, gst_event_new_eos ());
  drain (trip);
}

/* Takes a run's samples from `first` to before `end` as a run of the output, and checks their
 * times. */
static GBytes *
take_samples (Trip *trip, const SpecRigRun *run, gint64 first, gint64 end)
{
  GByteArray *samples = g_byte_array_new ();
  const gsize size = sizeof (float) * run->input.channels;
  for (gint64 position = first; position < end;) {
    g_autoptr (GstBuffer) buffer = gst_harness_try_pull (trip->harness);
    fail_unless (buffer, "the audio ends at %" G_GINT64_FORMAT, position);
    const gint64 count = (gint64) (gst_buffer_get_size (buffer) / size);
    const GstClockTime stop = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
    if (count == 0 || position + count > end ||
        ABS (GST_CLOCK_DIFF (spec_run_time (run, position), GST_BUFFER_PTS (buffer))) > 1 ||
        ABS (GST_CLOCK_DIFF (spec_run_time (run, position + count), stop)) > 1 ||
        GST_BUFFER_IS_DISCONT (buffer) != (position == first) ||
        GST_BUFFER_OFFSET (buffer) != trip->offset ||
        GST_BUFFER_OFFSET_END (buffer) != trip->offset + count)
      fail ("wrong at %" G_GINT64_FORMAT ": %s", position,
          gst_info_strdup_printf ("%" GST_PTR_FORMAT, buffer));
    g_byte_array_set_size (samples, samples->len + count * size);
    gst_buffer_extract (buffer, 0, samples->data + (position - first) * size, count * size);
    position += count;
    trip->offset += count;
  }
  return g_byte_array_free_to_bytes (samples);
}

/* Compares `count` samples with the run's from `first` on. */
static void
compare (GBytes *samples, const SpecRigRun *run, gint64 first, gint64 count, gdouble gain)
{
  const float *values = g_bytes_get_data (samples, NULL);
  for (gint64 n = 0; n < count; n++) {
    for (guint channel = 0; channel < run->input.channels; channel++, values++) {
      const gdouble expected = gain * run->signal.at (&run->signal, first + n, channel);
      if (!(fabs (*values - expected) <= 1e-6))
        fail ("sample %" G_GINT64_FORMAT " is %.9g, not %.9g", first + n, *values, expected);
    }
  }
}

static void
expect_part (Trip *trip, const SpecRigRun *run, gint64 first, gint64 end, gdouble gain)
{
  g_autoptr (GBytes) samples = take_samples (trip, run, first, end);
  compare (samples, run, first, end - first, gain);
}

static void
expect_run (Trip *trip, const SpecRigRun *run)
{
  expect_part (trip, run, 0, run->signal.length, 1);
}

static void
expect_message (Trip *trip, GstMessageType type, const char *words)
{
  SpecRig rig = {.bus = trip->bus};
  spec_rig_expect_message (&rig, type, words);
}

static guint64
get_stat (const Trip *trip, const char *name)
{
  return spec_rig_stat (&(SpecRig){.element = trip->inverse}, name);
}

static GstEvent *
pull_event (Trip *trip, GstEventType type)
{
  GstEvent *event;
  while ((event = gst_harness_try_pull_event (trip->harness)) && GST_EVENT_TYPE (event) != type)
    gst_event_unref (event);
  fail_unless (event, "no %s", gst_event_type_get_name (type));
  return event;
}

static void
flush (Trip *trip, GstClockTime start, GstClockTime stop)
{
  send (trip, gst_event_new_flush_start ());
  send (trip, gst_event_new_flush_stop (TRUE));
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (trip->harness));)
    gst_buffer_unref (buffer);
  for (GstEvent *event; (event = gst_harness_try_pull_event (trip->harness));)
    gst_event_unref (event);
  trip->offset = 0;
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = segment.time = start;
  segment.stop = stop;
  send (trip, gst_event_new_segment (&segment));
}

static const struct {
  const char *settings;
  guint channels;
  gint64 length;
  gint64 unreached; /* at the end, where no window lies */
} trips[] = {
    {SMALL, 1, 1007, 0},
    {SMALL, 1, 1, 0},
    {SMALL, 2, 1024, 0},
    {SMALL, 70, 100, 0},
    {"output=complex padding=reflect", 1, 5000, 0},
    {SMALL "padding=zero input-gain=32768 window=kaiser window-parameter=5", 3, 500, 0},
    {SMALL "fft-size=67 window-size=50 window-align=left window-symmetric=true", 1, 500, 0},
    {SMALL "pad-to-multiple=700", 2, 750, 0},
    {SMALL "drop-last-frame=true window=hamming", 1, 500, 0},
    {SMALL "padding=kaldi window=povey", 1, 503, 0},
    {SMALL "padding=vocoder hop-size=32 window=rectangular", 1, 500, 4},
    {SMALL "padding=causal window=rectangular", 1, 503, 7},
    {SMALL "padding=none window=rectangular", 1, 503, 7},
};

GST_START_TEST (test_audio_comes_back_however_it_is_cut)
{
  static const char *const cuts[] = {"max-latency=0", "batch-frames=7", "batch-frames=2000"};
  g_autoptr (GBytes) earlier = NULL;
  for (guint i = 0; i < (spec_test_on_double () ? 2 : 3); i++) {
    g_autofree char *settings = g_strjoin (" ", trips[__i__].settings, cuts[i], NULL);
    g_autoptr (Trip) trip =
        new_trip (settings, i == 1 ? "batch-frames=5" : "", trips[__i__].channels);
    const SpecRigRun run = noise (trip, trips[__i__].length, 1234567 * GST_MSECOND);
    push_run (trip, &run, i == 0 ? 37 : 3000);
    finish (trip);
    g_autoptr (GBytes) samples = take_samples (trip, &run, 0, run.signal.length);
    compare (samples, &run, 0, run.signal.length - trips[__i__].unreached, 1);
    if (!earlier)
      earlier = g_bytes_ref (samples);
    /* cuFFT chooses its kernels by the size of a batch. */
    if (!spec_rig_runs_on (&(SpecRig){.element = trip->inverse}, "cufft"))
      fail_unless (g_bytes_equal (samples, earlier));
  }
}
GST_END_TEST

GST_START_TEST (test_every_break_keeps_both_runs_whole)
{
  g_autoptr (Trip) trip = new_trip (SMALL, "", 1);
  SpecRigRun runs[7];
  runs[0] = noise (trip, 301, 0);
  push_run (trip, &runs[0], 100);

  send (trip, gst_event_new_gap (spec_run_time (&runs[0], 301), GST_MSECOND));
  runs[1] = noise (trip, 302, spec_run_time (&runs[0], 301) + GST_MSECOND);
  push_run (trip, &runs[1], 100);

  runs[2] = noise (trip, 7, spec_run_time (&runs[1], 302));
  GstBuffer *buffer = spec_run_buffer (&runs[2], 0, 7);
  GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
  assert_equals_int (gst_harness_push (trip->harness, buffer), GST_FLOW_OK);

  runs[3] = noise (trip, 303, GST_SECOND);
  push_run (trip, &runs[3], 100);

  g_object_set (trip->analysis, "fft-size", 128, NULL);
  runs[4] = noise (trip, 304, spec_run_time (&runs[3], 303));
  push_run (trip, &runs[4], 100);

  set_input (trip, 2, 8000);
  runs[5] = noise (trip, 305, spec_run_time (&runs[4], 304));
  push_run (trip, &runs[5], 100);

  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.base = 2 * GST_SECOND;
  send (trip, gst_event_new_segment (&segment));
  runs[6] = noise (trip, 306, 0);
  push_run (trip, &runs[6], 100);
  finish (trip);

  for (guint i = 0; i < G_N_ELEMENTS (runs); i++)
    expect_run (trip, &runs[i]);
  g_autoptr (GstEvent) gap = pull_event (trip, GST_EVENT_GAP);
  GstClockTime start, duration;
  gst_event_parse_gap (gap, &start, &duration);
  assert_equals_uint64 (start + duration, runs[1].start);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (trip->harness->sinkpad);
  GstAudioInfo info;
  fail_unless (gst_audio_info_from_caps (&info, caps) && info.rate == 8000 && info.channels == 2);
}
GST_END_TEST

GST_START_TEST (test_a_seek_forgets_the_run_and_keeps_its_segment)
{
  g_autoptr (Trip) trip = new_trip (SMALL "max-latency=0", "", 1);
  const SpecRigRun before = noise (trip, 300, 0), after = noise (trip, 900, GST_SECOND);
  push_run (trip, &before, 100);
  drain (trip);
  flush (trip, spec_run_time (&after, 441), spec_run_time (&after, 761));
  push_run (trip, &after, 100);
  finish (trip);
  expect_part (trip, &after, 441, 761, 1);

  g_autoptr (GstEvent) event = pull_event (trip, GST_EVENT_SEGMENT);
  GstSegment segment;
  gst_event_copy_segment (event, &segment);
  assert_equals_uint64 (segment.stop, spec_run_time (&after, 761));
  g_autoptr (GstEvent) next = gst_harness_try_pull_event (trip->harness);
  assert_equals_int (GST_EVENT_TYPE (next), GST_EVENT_EOS);
}
GST_END_TEST

/* Each buffer is 30 ms later than its samples make it, so the output makes steps of 60 ms. */
GST_START_TEST (test_drift_moves_the_times_and_breaks_nothing)
{
  g_autoptr (Trip) trip = new_trip (SMALL "max-latency=0", "", 1);
  const SpecRigRun run = noise (trip, 500, 0);
  for (gint64 i = 0; i < 5; i++) {
    GstBuffer *buffer = spec_run_buffer (&run, 100 * i, 100);
    GST_BUFFER_PTS (buffer) += i * 30 * GST_MSECOND;
    assert_equals_int (gst_harness_push (trip->harness, buffer), GST_FLOW_OK);
  }
  finish (trip);
  g_autoptr (GstBuffer) all = gst_buffer_new ();
  GstClockTime end = 0;
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (trip->harness));) {
    end = GST_BUFFER_PTS (buffer) + GST_BUFFER_DURATION (buffer);
    all = gst_buffer_append (all, buffer);
  }
  assert_equals_int (gst_buffer_get_size (all), 500 * sizeof (float));
  float values[500];
  gst_buffer_extract (all, 0, values, sizeof values);
  g_autoptr (GBytes) samples = g_bytes_new (values, sizeof values);
  compare (samples, &run, 0, 500, 1);
  fail_unless (ABS (GST_CLOCK_DIFF (spec_run_time (&run, 500) + 120 * GST_MSECOND, end)) <= 2);
}
GST_END_TEST

GST_START_TEST (test_dates_and_speakers_come_back)
{
  g_autoptr (Trip) trip = new_trip (SMALL "batch-frames=4", "", 6);
  g_autoptr (GstCaps) caps = spec_rig_input_caps (&trip->input);
  gst_caps_set_simple (caps, "channel-mask", GST_TYPE_BITMASK, G_GUINT64_CONSTANT (0xc0f), NULL);
  send (trip, gst_event_new_caps (caps));
  const SpecRigRun run = noise (trip, 300, GST_SECOND);
  GstBuffer *input = spec_run_buffer (&run, 0, 300);
  const GstClockTime utc = 1700000000 * GST_SECOND;
  spec_buffer_add_utc (input, utc);
  assert_equals_int (gst_harness_push (trip->harness, input), GST_FLOW_OK);
  finish (trip);

  g_autoptr (GstCaps) given = gst_pad_get_current_caps (trip->harness->sinkpad);
  fail_unless (gst_caps_is_equal (given, caps));
  fail_unless (gst_harness_buffers_in_queue (trip->harness) > 2);
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (trip->harness));
       gst_buffer_unref (buffer)) {
    const GstClockTime expected = utc + GST_BUFFER_PTS (buffer) - GST_SECOND;
    fail_unless (ABS (GST_CLOCK_DIFF (expected, gpu_spectrogram_buffer_get_utc (buffer))) <= 2);
    assert_equals_int (spec_buffer_get_run_length (buffer), -1);
  }
}
GST_END_TEST

/* The analysis's frames of a run, as an appsink gets them, and an inverse that has their caps. */
typedef struct {
  Trip *analysis;
  Trip *inverse;
  SpecRigRun run;
} Halves;

static void
clear_halves (Halves *halves)
{
  g_clear_pointer (&halves->analysis, free_trip);
  g_clear_pointer (&halves->inverse, free_trip);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Halves, clear_halves)

static Halves
analyse (const char *settings, gint64 length)
{
  g_autofree char *analysis = g_strconcat ("gpuspectrogram backend=cpu ", settings, NULL);
  g_autofree char *inverse =
      g_strconcat ("gpuistft name=inverse backend=", spec_rig_backend (), NULL);
  Halves halves = {new_trip_of (analysis), .inverse = new_trip_of (inverse)};
  set_input (halves.analysis, 1, RATE);
  halves.run = noise (halves.analysis, length, 0);
  push_run (halves.analysis, &halves.run, length);
  finish (halves.analysis);
  gst_harness_set_src_caps (
      halves.inverse->harness, gst_pad_get_current_caps (halves.analysis->harness->sinkpad));
  return halves;
}

typedef enum {
  KEEPS_ALL,
  KEEPS_TIMES,
  KEEPS_NOTHING,
} Application;

/* Gives new memory, which is not even aligned. */
static GstBuffer *
halve (GstBuffer *spectra, Application application)
{
  const gsize size = gst_buffer_get_size (spectra);
  g_autofree float *values = g_malloc (size);
  gst_buffer_extract (spectra, 0, values, size);
  for (gsize i = 0; i < size / sizeof (float); i++)
    values[i] /= 2;
  GstBuffer *changed = gst_buffer_new_allocate (NULL, size + 1, NULL);
  gst_buffer_resize (changed, 1, (gssize) size);
  gst_buffer_fill (changed, 0, values, size);
  if (application == KEEPS_ALL)
    gst_buffer_copy_into (changed, spectra, GST_BUFFER_COPY_METADATA, 0, -1);
  if (application == KEEPS_TIMES)
    GST_BUFFER_PTS (changed) = GST_BUFFER_PTS (spectra);
  return changed;
}

GST_START_TEST (test_an_application_changes_the_spectra)
{
  g_auto (Halves) halves = analyse (SMALL "batch-frames=5", 507);
  for (GstBuffer *spectra; (spectra = gst_harness_try_pull (halves.analysis->harness));) {
    assert_equals_int (
        gst_harness_push (halves.inverse->harness, halve (spectra, __i__)), GST_FLOW_OK);
    gst_buffer_unref (spectra);
  }
  /* The meta ends the run at once. Without it, the run has the fewest samples for its frames. */
  if (__i__ != KEEPS_ALL)
    finish (halves.inverse);
  expect_part (halves.inverse, &halves.run, 0, __i__ == KEEPS_ALL ? 507 : 496, 0.5);
}
GST_END_TEST

/* Nothing but the offsets, or the timestamps, shows the loss of frames 200 to 399. */
GST_START_TEST (test_lost_frames_leave_a_gap_and_no_wrong_sample)
{
  g_auto (Halves) halves = analyse (SMALL "batch-frames=200", 6507);
  for (GstBuffer *spectra; (spectra = gst_harness_try_pull (halves.analysis->harness));) {
    if (GST_BUFFER_OFFSET (spectra) / 200 != 1)
      gst_harness_push (halves.inverse->harness, halve (spectra, __i__));
    gst_buffer_unref (spectra);
  }
  finish (halves.inverse);
  expect_part (halves.inverse, &halves.run, 0, 199 * 16, 0.5);
  expect_part (halves.inverse, &halves.run, 400 * 16, __i__ == KEEPS_ALL ? 6507 : 6496, 0.5);
}
GST_END_TEST

GST_START_TEST (test_a_gap_that_ends_no_run_stays_behind_the_audio)
{
  g_auto (Halves) halves = analyse (SMALL "batch-frames=10", 300);
  Trip *trip = halves.inverse;
  const GstClockTime next = spec_run_time (&halves.run, 160) + 1;
  gst_harness_push (trip->harness, gst_harness_pull (halves.analysis->harness));
  send (trip, __i__ ? spec_overdue_event_new (next, GST_SECOND) : gst_event_new_gap (next, 0));
  for (GstBuffer *spectra; (spectra = gst_harness_try_pull (halves.analysis->harness));)
    gst_harness_push (trip->harness, spectra);
  expect_run (trip, &halves.run);

  g_autoptr (GstEvent) gap = pull_event (trip, GST_EVENT_GAP);
  GstClockTime start, duration;
  gst_event_parse_gap (gap, &start, &duration);
  fail_unless (ABS (GST_CLOCK_DIFF (spec_run_time (&halves.run, 128), start)) <= 2);
  assert_equals_uint64 (duration, __i__ * GST_SECOND);
}
GST_END_TEST

static const struct {
  const char *settings;
  gint64 delay;
} delays[] = {{SMALL, 32}, {SMALL "padding=none", 0}, {SMALL "padding=causal", 48},
    {SMALL "hop-size=48", 48}, {SMALL "pad-to-multiple=5000", 5015}};

GST_START_TEST (test_latency_covers_the_longest_wait)
{
  g_autofree char *settings = g_strconcat (delays[__i__].settings, " batch-frames=1", NULL);
  g_auto (Halves) halves = analyse (settings, __i__ == 4 ? 5100 : 300);
  GstHarness *harness = halves.inverse->harness;
  gst_harness_set_live (harness, TRUE);
  GstClockTimeDiff longest = 0;
  for (GstBuffer *frame; (frame = gst_harness_try_pull (halves.analysis->harness));) {
    const GstClockTime arrival = GST_BUFFER_PTS (frame);
    const gboolean is_padding = spec_buffer_get_run_length (frame) > 0;
    gst_harness_push (harness, frame);
    g_autoptr (GstBuffer) audio = gst_harness_try_pull (harness);
    if (audio && !is_padding)
      longest = MAX (longest, GST_CLOCK_DIFF (GST_BUFFER_PTS (audio), arrival));
  }
  const GstClockTime own = gst_harness_query_latency (harness) - 5 * GST_MSECOND;
  assert_equals_uint64 (own, gst_util_uint64_scale_ceil (delays[__i__].delay, GST_SECOND, RATE));
  const GstClockTimeDiff hop = 16 * GST_SECOND / RATE;
  fail_unless (longest <= (gint64) own + 1 && longest >= (gint64) own - hop);
  /* Sinks cannot wait that long to preroll. */
  if (own > 100 * GST_MSECOND)
    gst_event_unref (pull_event (halves.inverse, GST_EVENT_GAP));
}
GST_END_TEST

static const char *const refusals[][3] = {
    {"", "", "output=complex"},
    {"preset=whisper", "", "output=complex"},
    {SMALL "remove-dc=true", "", "remove-dc"},
    {SMALL "preemphasis=0.9", "", "preemphasis"},
    {SMALL "input=iq", "", "input=iq"},
    {SMALL "max-frequency=1000", "", "max-frequency"},
    {SMALL "hop-size=64", "", "hop-size=64"},
    {SMALL "pad-to-multiple=100000", "memory-limit=1000000", "pad-to-multiple"},
};

GST_START_TEST (test_what_has_no_inverse_is_refused_by_name)
{
  g_autoptr (Trip) trip = new_trip (refusals[__i__][0], refusals[__i__][1], 2);
  const SpecRigRun run = noise (trip, 3000, 0);
  push (trip, &run, 0, 3000, 3000);
  finish (trip);
  expect_message (trip, GST_MESSAGE_ERROR, refusals[__i__][2]);
}
GST_END_TEST

static const struct {
  const char *settings;
  guint channels;
} large_frames[] = {{"fft-size=8192", 1}, {"fft-size=1024", 32}, {"fft-size=2003 hop-size=99", 2},
    {"fft-size=4096 window-size=900 hop-size=300 pad-to-multiple=5000", 3}};

/* The limit that a refusal names is enough, and neither it nor a higher one is passed. */
GST_START_TEST (test_memory_stays_within_the_limit)
{
  g_autofree char *settings =
      g_strconcat ("output=complex padding=reflect ", large_frames[__i__].settings, NULL);
  guint64 limit = 1;
  for (guint attempt = 0; attempt < 4; attempt++) {
    g_autofree char *limited = g_strdup_printf ("memory-limit=%" G_GUINT64_FORMAT, limit);
    g_autoptr (Trip) trip = new_trip (settings, limited, large_frames[__i__].channels);
    const SpecRigRun run = noise (trip, 20000, 0);
    push (trip, &run, 0, 20000, 7000);
    finish (trip);
    if (attempt == 0) {
      g_autoptr (GstMessage) refusal = gst_bus_pop_filtered (trip->bus, GST_MESSAGE_ERROR);
      g_autoptr (GError) error = NULL;
      gst_message_parse_error (refusal, &error, NULL);
      limit = g_ascii_strtoull (strrchr (error->message, '=') + 1, NULL, 10);
      continue;
    }
    expect_run (trip, &run);
    fail_unless (get_stat (trip, "host-bytes") <= limit);
    fail_unless (get_stat (trip, "device-bytes") <= limit);
    limit += limit / 2;
  }
}
GST_END_TEST

GST_START_TEST (test_wrong_input_is_an_error_until_a_flush)
{
  static const char *const words[] = {"no whole number", "backwards", "center-offset"};
  g_auto (Halves) halves = analyse (SMALL "batch-frames=1000", 30);
  Trip *trip = halves.inverse;
  g_autoptr (GstBuffer) spectra = gst_harness_pull (halves.analysis->harness);
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (trip->harness->srcpad);
  g_autoptr (GstCaps) edited = gst_caps_copy (caps);
  gst_structure_remove_field (gst_caps_get_structure (edited, 0), "padding");
  GstSegment backwards;
  gst_segment_init (&backwards, GST_FORMAT_TIME);
  backwards.rate = -1;
  if (__i__ > 0)
    send (trip, __i__ == 1 ? gst_event_new_segment (&backwards) : gst_event_new_caps (edited));
  GstBuffer *input =
      __i__ == 0 ? gst_buffer_new_allocate (NULL, 8, NULL) : gst_buffer_ref (spectra);
  assert_equals_int (gst_harness_push (trip->harness, input), GST_FLOW_ERROR);
  expect_message (trip, GST_MESSAGE_ERROR, words[__i__]);

  flush (trip, 0, GST_CLOCK_TIME_NONE);
  send (trip, gst_event_new_caps (caps));
  gst_harness_push (trip->harness, gst_buffer_ref (spectra));
  expect_run (trip, &halves.run);
}
GST_END_TEST

/* A batch of the analysis is large enough for the inverse to read it where it lies. */
#define ON_GPU "output=complex padding=reflect backend=gpu output-memory=device batch-frames=20 "

GST_START_TEST (test_spectra_and_audio_stay_on_the_gpu)
{
  g_autoptr (Trip) trip =
      new_trip (__i__ ? ON_GPU "pad-to-multiple=6000" : ON_GPU, "output-memory=device", 1);
  const SpecRigRun run = noise (trip, 11000, 0);
  push_run (trip, &run, 6000);
  finish (trip);
  fail_unless (get_stat (trip, "batches-in-place") >= 2);
  g_autoptr (GstBuffer) head = gst_harness_pull (trip->harness);
  fail_unless (gpu_spectrogram_buffer_get_device_pointer (head, NULL));
  g_autoptr (GstBuffer) all = gst_buffer_copy_deep (head);
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (trip->harness));)
    all = gst_buffer_append (all, buffer);
  gpointer values;
  gsize size;
  gst_buffer_extract_dup (all, 0, -1, &values, &size);
  g_autoptr (GBytes) samples = g_bytes_new_take (values, size);
  assert_equals_int (size, 11000 * sizeof (float));
  compare (samples, &run, 0, 11000, 1);
}
GST_END_TEST

static const SpecCudaApi *plain_api;
static gint calls_until_failure;
static gboolean stays_broken;

static gboolean
is_time_to_fail (void)
{
  return --calls_until_failure == 0 || (calls_until_failure < 0 && stays_broken);
}

static SpecStatus
launch_or_fail (const SpecLaunch *launch, SpecCudaStream *stream)
{
  return is_time_to_fail () ? SPEC_STATUS_LAUNCH_FAILED : plain_api->launch (launch, stream);
}

static SpecStatus
copy_or_fail (const SpecCopy *copy, SpecCudaStream *stream)
{
  return is_time_to_fail () ? SPEC_STATUS_LAUNCH_FAILED : plain_api->copy (copy, stream);
}

/* Analyses first, so that every failure meets the inverse. Returns whether one has. */
static gboolean
invert_into_failure (Halves *halves, GPtrArray *spectra, const char *properties, gint call)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (halves->analysis->harness->sinkpad);
  g_autofree char *line = g_strconcat ("gpuistft name=inverse ", properties, NULL);
  free_trip (halves->inverse);
  halves->inverse = new_trip_of (line);
  gst_harness_set_src_caps (halves->inverse->harness, gst_caps_ref (caps));

  static SpecCudaApi api;
  api = *(plain_api = spec_cuda);
  api.launch = launch_or_fail;
  api.copy = copy_or_fail;
  spec_cuda = &api;
  calls_until_failure = call;
  for (guint i = 0; i < spectra->len; i++)
    gst_harness_push (halves->inverse->harness, gst_buffer_ref (spectra->pdata[i]));
  spec_cuda = plain_api;
  return calls_until_failure <= 0;
}

static GPtrArray *
take_spectra (Halves *halves)
{
  GPtrArray *spectra = g_ptr_array_new_with_free_func ((GDestroyNotify) gst_mini_object_unref);
  for (GstBuffer *buffer; (buffer = gst_harness_try_pull (halves->analysis->harness));)
    g_ptr_array_add (spectra, buffer);
  return spectra;
}

/* Spectra on the GPU can be saved only from a failure that passes. */
GST_START_TEST (test_no_sample_is_lost_whichever_call_fails)
{
  g_auto (Halves) halves = analyse (__i__ ? ON_GPU : ON_GPU "output-memory=system", 6000);
  g_autoptr (GPtrArray) spectra = take_spectra (&halves);
  stays_broken = __i__ == 0;
  guint fall_backs = 0;
  for (gint call = 1; invert_into_failure (&halves, spectra, "output-memory=device", call);
       call++) {
    expect_run (halves.inverse, &halves.run);
    if (get_stat (halves.inverse, "fall-backs") > 0) {
      expect_message (halves.inverse, GST_MESSAGE_WARNING, "The CPU takes over");
      assert_equals_uint64 (get_stat (halves.inverse, "device-bytes"), 0);
      fall_backs++;
    }
  }
  expect_run (halves.inverse, &halves.run);
  fail_unless (fall_backs >= 9);
}
GST_END_TEST

GST_START_TEST (test_a_failure_that_loses_audio_is_one_error)
{
  g_auto (Halves) halves = analyse (__i__ ? ON_GPU : ON_GPU "output-memory=system", 300);
  g_autoptr (GPtrArray) spectra = take_spectra (&halves);
  stays_broken = TRUE;
  fail_unless (invert_into_failure (&halves, spectra, __i__ ? "backend=auto" : "backend=gpu", 1));
  if (__i__)
    expect_message (halves.inverse, GST_MESSAGE_WARNING, "The CPU takes over");
  expect_message (halves.inverse, GST_MESSAGE_ERROR, __i__ ? "cannot be read" : "The GPU failed");
}
GST_END_TEST

void
add_inverse_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_audio_comes_back_however_it_is_cut, trips);
  tcase_add_test (tcase, test_every_break_keeps_both_runs_whole);
  tcase_add_test (tcase, test_a_seek_forgets_the_run_and_keeps_its_segment);
  tcase_add_loop_test (
      tcase, test_an_application_changes_the_spectra, KEEPS_ALL, KEEPS_NOTHING + 1);
  tcase_add_loop_test (tcase, test_wrong_input_is_an_error_until_a_flush, 0, 3);
  /* A real card hands out memory in larger blocks than these limits. */
  if (!spec_test_on_gpu () || spec_test_on_double ())
    ADD_TABLE_TEST (tcase, test_memory_stays_within_the_limit, large_frames);
  if (spec_test_on_gpu ()) {
    tcase_add_loop_test (tcase, test_spectra_and_audio_stay_on_the_gpu, 0, 2);
  } else {
    tcase_add_test (tcase, test_drift_moves_the_times_and_breaks_nothing);
    tcase_add_test (tcase, test_dates_and_speakers_come_back);
    tcase_add_loop_test (
        tcase, test_lost_frames_leave_a_gap_and_no_wrong_sample, KEEPS_ALL, KEEPS_TIMES + 1);
    tcase_add_loop_test (tcase, test_a_gap_that_ends_no_run_stays_behind_the_audio, 0, 2);
    ADD_TABLE_TEST (tcase, test_latency_covers_the_longest_wait, delays);
    ADD_TABLE_TEST (tcase, test_what_has_no_inverse_is_refused_by_name, refusals);
  }
  if (spec_test_on_double () && g_str_equal (spec_rig_backend (), "gpu")) {
    tcase_add_loop_test (tcase, test_no_sample_is_lost_whichever_call_fails, 0, 2);
    tcase_add_loop_test (tcase, test_a_failure_that_loses_audio_is_one_error, 0, 2);
  }
}
