/* recordingsrc as an element: times, seeks, pipes, and how it ends. */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <gst/app/gstappsink.h>
#include <gst/check/gstcheck.h>
#include <sys/stat.h>

#include "gst/elements/elements.h"
#include "gst/lib/gpuspectrogram.h"
#include "gst/lib/internal.h"
#include "tests/support/suite.h"

#define RATE 44100
#define SAMPLES 200000 /* several buffers */
#define HEADER_BYTES 24
#define NEW_YEAR (G_GUINT64_CONSTANT (1704067200) * GST_SECOND)

typedef struct {
  GstElement *pipeline;
  GstElement *source;
  GstElement *sink;
  char *incomplete;
} Player;

static char *folder;
static Player player;

static void
set_up (void)
{
  folder = g_dir_make_tmp ("recordingsrc-XXXXXX", NULL);
}

/* gst-check waits for all tasks before it runs a fixture's teardown, so each test calls this. */
static void
finish (void)
{
  gst_element_set_state (player.pipeline, GST_STATE_NULL);
  gst_object_unref (player.pipeline);
  g_free (player.incomplete);
  player = (Player){0};
  g_autoptr (GDir) listing = g_dir_open (folder, 0, NULL);
  for (const char *name; (name = g_dir_read_name (listing));) {
    g_autofree char *path = g_build_filename (folder, name, NULL);
    g_unlink (path);
  }
  g_rmdir (folder);
  g_free (folder);
}

/* An AU file that states SAMPLES and holds `count`. Each sample's value is its index. */
static GBytes *
make_ramp (guint count)
{
  const guint32 header[] = {0x2E736E64, HEADER_BYTES, 4 * SAMPLES, 5, RATE, 1};
  const guint header_words = G_N_ELEMENTS (header);
  guint32 *words = g_new (guint32, header_words + count);
  for (guint i = 0; i < header_words + count; i++)
    words[i] = GUINT32_TO_BE (i < header_words ? header[i] : i - header_words);
  return g_bytes_new_take (words, HEADER_BYTES + 4 * count);
}

static void
write_ramp (const char *name, guint count)
{
  g_autofree char *path = g_build_filename (folder, name, NULL);
  g_autoptr (GBytes) ramp = make_ramp (count);
  fail_unless (g_file_set_contents_full (
      path, g_bytes_get_data (ramp, NULL), g_bytes_get_size (ramp), 0, 0600, NULL));
}

/* Makes a named pipe, and returns a descriptor that writes to it. */
static int
make_pipe (void)
{
  g_autofree char *path = g_build_filename (folder, "pipe", NULL);
  fail_unless (mkfifo (path, 0600) == 0);
  return open (path, O_RDWR);
}

static GstPadProbeReturn
note_incomplete (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  const char *reason = spec_incomplete_event_get_reason (GST_PAD_PROBE_INFO_EVENT (info));
  if (reason && !player.incomplete)
    player.incomplete = g_strdup (reason);
  return GST_PAD_PROBE_OK;
}

static void
make_player (const char *name)
{
  g_autofree char *location = g_build_filename (folder, name, NULL);
  player.pipeline = gst_pipeline_new (NULL);
  player.source = gst_element_factory_make_full ("recordingsrc", "location", location, NULL);
  player.sink = gst_element_factory_make_full ("appsink", "sync", FALSE, "max-buffers", 1, NULL);
  gst_bin_add_many (GST_BIN (player.pipeline), player.source, player.sink, NULL);
  gst_element_link (player.source, player.sink);
  gst_pad_add_probe (player.sink->sinkpads->data, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
      note_incomplete, NULL, NULL);
  gst_element_set_state (player.pipeline, GST_STATE_READY);
}

static void
set_state_and_wait (GstState state)
{
  gst_element_set_state (player.pipeline, state);
  fail_unless_equals_int (gst_element_get_state (player.pipeline, NULL, NULL, 20 * GST_SECOND),
      GST_STATE_CHANGE_SUCCESS);
}

static GstClockTime
time_of (gint64 sample)
{
  return gst_util_uint64_scale_round (sample, GST_SECOND, RATE);
}

static gboolean
seek (GstFormat format, gint64 start, gint64 stop)
{
  return gst_element_send_event (player.source,
      gst_event_new_seek (1, format, GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
          GST_SEEK_TYPE_SET, start, GST_SEEK_TYPE_SET, stop));
}

/* The next buffers are one run of the ramp from `start` to `end`, which starts at `position`. */
static void
expect_run (gint64 position, gint32 start, gint32 end, GstClockTime utc_at_zero)
{
  for (gint32 next = start; next < end;) {
    g_autoptr (GstSample) sample = gst_app_sink_pull_sample (GST_APP_SINK (player.sink));
    fail_unless (sample, "the stream ended at %d of %d", next, end);
    GstBuffer *buffer = gst_sample_get_buffer (sample);
    const GstClockTime time = time_of (position + next - start);
    fail_unless_equals_uint64 (GST_BUFFER_PTS (buffer), time);
    fail_unless_equals_int (GST_BUFFER_IS_DISCONT (buffer), next == start);
    const GstClockTime utc = gpu_spectrogram_buffer_get_utc (buffer);
    if (GST_CLOCK_TIME_IS_VALID (utc_at_zero))
      fail_unless (ABS (GST_CLOCK_DIFF (utc, utc_at_zero + time)) <= 1);
    else
      fail_if (GST_CLOCK_TIME_IS_VALID (utc));

    GstMapInfo map;
    gst_buffer_map (buffer, &map, GST_MAP_READ);
    gboolean same = TRUE;
    for (gsize i = 0; i < map.size / 4; i++)
      same &= ((const gint32 *) (gpointer) map.data)[i] == next++;
    gst_buffer_unmap (buffer, &map);
    fail_unless (same && next <= end);
  }
}

/* `reason` is part of why the stream is incomplete, or NULL. */
static void
expect_end (const char *reason)
{
  fail_unless (gst_app_sink_pull_sample (GST_APP_SINK (player.sink)) == NULL);
  fail_unless (
      reason ? player.incomplete && strstr (player.incomplete, reason) : !player.incomplete,
      "incomplete: %s", GST_STR_NULL (player.incomplete));
}

/* The bus holds exactly one error or warning. */
static void
expect_message (GstMessageType type, const char *text)
{
  const GstMessageType faults = GST_MESSAGE_ERROR | GST_MESSAGE_WARNING;
  GstBus *bus = GST_ELEMENT_BUS (player.pipeline);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, faults);
  g_autoptr (GError) error = NULL;
  fail_unless (message && GST_MESSAGE_TYPE (message) == type);
  gst_structure_get (gst_message_get_structure (message), "gerror", G_TYPE_ERROR, &error, NULL);
  fail_unless (strstr (error->message, text) != NULL, "%s", error->message);
  fail_if (gst_bus_pop_filtered (bus, faults) != NULL);
}

GST_START_TEST (a_file_plays_whole_and_again)
{
  write_ramp ("a.au", SAMPLES);
  make_player ("a.au");
  for (guint round = 0; round < 2; round++) {
    gint64 duration = 0;
    set_state_and_wait (GST_STATE_PLAYING);
    fail_unless (gst_element_query_duration (player.pipeline, GST_FORMAT_TIME, &duration));
    fail_unless_equals_uint64 (duration, time_of (SAMPLES));
    expect_run (0, 0, SAMPLES, GST_CLOCK_TIME_NONE);
    expect_end (NULL);
    set_state_and_wait (GST_STATE_NULL);
  }
  finish ();
}
GST_END_TEST;

GST_START_TEST (seeks_reach_the_sample)
{
  write_ramp ("20240101_000000.au", SAMPLES);
  make_player ("20240101_000000.au");
  fail_unless (seek (GST_FORMAT_TIME, time_of (77) + 5000, time_of (100001) - 5000));
  set_state_and_wait (GST_STATE_PLAYING);
  expect_run (77, 77, 100001, NEW_YEAR);
  expect_end (NULL);

  fail_unless (seek (GST_FORMAT_DEFAULT, 123457, -1));
  expect_run (123457, 123457, SAMPLES, NEW_YEAR);
  expect_end (NULL);

  /* With any source, GStreamer 1.22 may stay paused if a flush meets its return to PLAYING. */
  set_state_and_wait (GST_STATE_PLAYING);
  set_state_and_wait (GST_STATE_PAUSED);
  for (gint i = 0; i < 50; i++)
    fail_unless (seek (GST_FORMAT_DEFAULT, 1000 * i, 1000 * i + 70000));
  set_state_and_wait (GST_STATE_PAUSED);
  set_state_and_wait (GST_STATE_PLAYING);
  expect_run (49000, 49000, 119000, NEW_YEAR);
  expect_end (NULL);
  finish ();
}
GST_END_TEST;

GST_START_TEST (a_gap_in_a_folder_is_a_jump_in_time)
{
  write_ramp ("20240101_010000.au", SAMPLES);
  write_ramp ("20240101_010100.au", SAMPLES);
  make_player ("");
  g_object_set (player.source, "utc-offset", 1.0, NULL);
  set_state_and_wait (GST_STATE_PLAYING);
  expect_run (0, 0, SAMPLES, NEW_YEAR);
  expect_run (60 * RATE, 0, SAMPLES, NEW_YEAR);
  expect_end (NULL);

  fail_unless (seek (GST_FORMAT_TIME, 4 * GST_SECOND, 30 * GST_SECOND));
  expect_run (4 * RATE, 4 * RATE, SAMPLES, NEW_YEAR);
  expect_end (NULL);
  finish ();
}
GST_END_TEST;

GST_START_TEST (a_cut_file_warns_and_is_incomplete)
{
  write_ramp ("a.au", 1000);
  make_player ("a.au");
  set_state_and_wait (GST_STATE_PLAYING);
  expect_run (0, 0, 1000, GST_CLOCK_TIME_NONE);
  expect_end ("a.au is cut short");
  expect_message (GST_MESSAGE_WARNING, "a.au is cut short");
  finish ();
}
GST_END_TEST;

static GstPadProbeReturn
force_end (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  /* gst_element_send_event() takes the state lock, which a streaming thread must not. */
  GST_ELEMENT_GET_CLASS (player.source)->send_event (player.source, gst_event_new_eos ());
  return GST_PAD_PROBE_REMOVE;
}

GST_START_TEST (a_forced_end_leaves_a_file_incomplete)
{
  write_ramp ("a.au", SAMPLES);
  make_player ("a.au");
  gst_pad_add_probe (
      player.source->srcpads->data, GST_PAD_PROBE_TYPE_BUFFER, force_end, NULL, NULL);
  set_state_and_wait (GST_STATE_PLAYING);
  expect_run (0, 0, 65536, GST_CLOCK_TIME_NONE);
  expect_end ("stopped before the end");
  finish ();
}
GST_END_TEST;

GST_START_TEST (a_bad_file_fails_the_state_change_with_one_error)
{
  make_player ("absent.wav");
  fail_unless_equals_int (
      gst_element_set_state (player.pipeline, GST_STATE_PAUSED), GST_STATE_CHANGE_FAILURE);
  expect_message (GST_MESSAGE_ERROR, "absent.wav: No such file");
  finish ();
}
GST_END_TEST;

GST_START_TEST (a_pipe_gives_what_has_come_and_can_be_stopped_while_it_waits)
{
  const int writer = make_pipe ();
  g_autoptr (GBytes) ramp = make_ramp (1000);
  make_player ("pipe");
  fail_unless_equals_int (
      gst_element_set_state (player.pipeline, GST_STATE_PLAYING), GST_STATE_CHANGE_ASYNC);
  set_state_and_wait (GST_STATE_READY);

  fail_unless (seek (GST_FORMAT_TIME, time_of (300), -1));
  gst_element_set_state (player.pipeline, GST_STATE_PLAYING);
  fail_unless (write (writer, g_bytes_get_data (ramp, NULL), g_bytes_get_size (ramp)) > 0);
  expect_run (300, 300, 1000, GST_CLOCK_TIME_NONE);
  fail_if (seek (GST_FORMAT_TIME, 0, -1));
  gst_element_send_event (player.source, gst_event_new_eos ());
  expect_end (NULL);
  close (writer);
  finish ();
}
GST_END_TEST;

GST_START_TEST (a_bad_pipe_gives_one_error)
{
  const int writer = make_pipe ();
  make_player ("pipe");
  gst_element_set_state (player.pipeline, GST_STATE_PLAYING);
  fail_unless (write (writer, "FRM8 and so on, and so on", 25) > 0);
  expect_end ("DSD");
  expect_message (GST_MESSAGE_ERROR, "DSD");
  close (writer);
  finish ();
}
GST_END_TEST;

/* Returns the number of samples in the first buffer. */
static gint64
preroll (gboolean sync)
{
  g_object_set (player.sink, "sync", sync, NULL);
  set_state_and_wait (GST_STATE_PAUSED);
  g_autoptr (GstSample) sample = gst_app_sink_pull_preroll (GST_APP_SINK (player.sink));
  return GST_BUFFER_OFFSET_END (gst_sample_get_buffer (sample));
}

GST_START_TEST (a_player_gets_short_buffers)
{
  write_ramp ("a.au", SAMPLES);
  make_player ("a.au");
  fail_unless_equals_int64 (preroll (FALSE), 65536);
  set_state_and_wait (GST_STATE_READY);
  fail_unless_equals_int64 (preroll (TRUE), RATE / 25);
  finish ();
}
GST_END_TEST;

GST_START_TEST (a_player_can_move_only_its_stop)
{
  write_ramp ("a.au", SAMPLES);
  make_player ("a.au");
  const gint64 reached = preroll (TRUE);
  fail_unless (gst_element_seek (player.pipeline, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
      GST_SEEK_TYPE_NONE, -1, GST_SEEK_TYPE_SET, time_of (RATE / 2)));
  set_state_and_wait (GST_STATE_PLAYING);
  expect_run (reached, reached, RATE / 2, GST_CLOCK_TIME_NONE);
  expect_end (NULL);
  finish ();
}
GST_END_TEST;

static GstPadProbeReturn
note_tuning (GstPad *pad, GstPadProbeInfo *info, gpointer log)
{
  double frequency;
  if (GST_IS_BUFFER (info->data))
    g_string_append_printf (log, "%" G_GUINT64_FORMAT " ", GST_BUFFER_OFFSET (info->data));
  else if (GST_EVENT_TYPE (info->data) == GST_EVENT_SEGMENT)
    g_string_append (log, "segment ");
  else if (GST_EVENT_IS_STICKY (info->data) &&
      gst_event_has_name (info->data, "GstRecordingTuning") &&
      gst_structure_get_double (
          gst_event_get_structure (info->data), "center-frequency", &frequency))
    g_string_append_printf (log, "%.0fHz ", frequency);
  return GST_PAD_PROBE_OK;
}

static void
play_to_the_end (void)
{
  set_state_and_wait (GST_STATE_PLAYING);
  for (GstSample *sample; (sample = gst_app_sink_pull_sample (GST_APP_SINK (player.sink)));)
    gst_sample_unref (sample);
}

GST_START_TEST (an_event_tells_each_tuning)
{
  g_autofree char *description = g_build_filename (folder, "a.sigmf-meta", NULL);
  fail_unless (g_file_set_contents (description,
      "{\"global\": {\"core:datatype\": \"ci16_le\", \"core:sample_rate\": 100}, \"captures\": ["
      "{\"core:sample_start\": 0, \"core:frequency\": 7},"
      "{\"core:sample_start\": 10, \"core:global_index\": 50},"
      "{\"core:sample_start\": 20, \"core:frequency\": 8}]}",
      -1, NULL));
  write_ramp ("a.sigmf-data", 100);
  make_player ("a.sigmf-meta");
  g_autoptr (GString) log = g_string_new (NULL);
  gst_pad_add_probe (
      player.sink->sinkpads->data, GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM, note_tuning, log, NULL);
  play_to_the_end ();
  fail_unless (seek (GST_FORMAT_DEFAULT, 70, -1));
  play_to_the_end ();
  fail_unless (seek (GST_FORMAT_DEFAULT, 30, -1));
  play_to_the_end ();
  fail_unless_equals_string (
      log->str, "segment 7Hz 0 50 8Hz 60 segment 8Hz 70 segment 7Hz 50 8Hz 60 ");
  finish ();
}
GST_END_TEST;

static Suite *
recordingsrc_suite (void)
{
  Suite *suite = suite_create ("recordingsrc");
  TCase *cases = tcase_create ("element");
  spec_elements_register (NULL);
  suite_add_tcase (suite, cases);
  tcase_set_timeout (cases, 120);
  tcase_add_checked_fixture (cases, set_up, NULL);
  tcase_add_test (cases, a_file_plays_whole_and_again);
  tcase_add_test (cases, seeks_reach_the_sample);
  tcase_add_test (cases, a_gap_in_a_folder_is_a_jump_in_time);
  tcase_add_test (cases, a_cut_file_warns_and_is_incomplete);
  tcase_add_test (cases, a_forced_end_leaves_a_file_incomplete);
  tcase_add_test (cases, a_bad_file_fails_the_state_change_with_one_error);
  tcase_add_test (cases, a_pipe_gives_what_has_come_and_can_be_stopped_while_it_waits);
  tcase_add_test (cases, a_bad_pipe_gives_one_error);
  tcase_add_test (cases, a_player_gets_short_buffers);
  tcase_add_test (cases, a_player_can_move_only_its_stop);
  tcase_add_test (cases, an_event_tells_each_tuning);
  return suite;
}

SPEC_CHECK_MAIN (recordingsrc)
