/* spectrogramsink, on made-up frames whose numbers count up. NumPy itself reads the files in
 * tests/pipelines/test_arrays.py. */
#include <errno.h>
#include <glib/gstdio.h>
#include <gst/check/check.h>
#include <signal.h>
#include <sys/resource.h>

#include "config.h"
#include "gst/elements/elements.h"
#include "gst/lib/internal.h"
#include "tests/lib/caps.h"
#include "tests/sink/files.h"
#include "tests/support/environment.h"
#include "tests/support/suite.h"

#define FRAME_FLOATS 6
#define PERIOD (10 * GST_MSECOND)

static GstElement *pipeline;
static GstElement *sink;
static GstBus *bus;
static GstPad *source;
static gsize floats_sent;
static GstClockTime split_time; /* of the next sink that is started */

static void
stop (void)
{
  if (pipeline)
    gst_element_set_state (pipeline, GST_STATE_NULL);
  gst_clear_object (&source);
  gst_clear_object (&bus);
  gst_clear_object (&pipeline);
}

/* `before` is an element to put in front, or NULL. */
static gboolean
start_behind (const char *before, const char *location, gboolean split)
{
  stop ();
  pipeline = gst_object_ref_sink (gst_pipeline_new (NULL));
  bus = gst_element_get_bus (pipeline);
  sink = gst_element_factory_make ("spectrogramsink", NULL);
  GstElement *first = before ? gst_parse_launch (before, NULL) : sink;
  g_object_set (
      sink, "location", location, "split", split, "split-time", split_time, "async", FALSE, NULL);
  if (g_strcmp0 (location, "table.csv") == 0)
    gst_util_set_object_arg (G_OBJECT (sink), "format", "csv");
  gst_bin_add_many (GST_BIN (pipeline), sink, before ? first : NULL, NULL);
  fail_unless (!before || gst_element_link (first, sink));

  g_autoptr (GstPad) pad = gst_element_get_static_pad (first, "sink");
  source = gst_object_ref_sink (gst_pad_new ("src", GST_PAD_SRC));
  gst_pad_set_active (source, TRUE);
  gst_pad_link_full (source, pad, GST_PAD_LINK_CHECK_NOTHING);
  floats_sent = 0;
  if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE)
    return FALSE;
  return gst_pad_push_event (source, gst_event_new_stream_start ("test"));
}

static void
send_segment (GstClockTime start, GstClockTime stop_time, GstClockTime position)
{
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = start;
  segment.stop = stop_time;
  segment.time = position;
  gst_pad_push_event (source, gst_event_new_segment (&segment));
}

static void
send_caps (const char *changes)
{
  g_autoptr (GstCaps) caps = spec_test_caps (changes);
  gst_pad_push_event (source, gst_event_new_caps (caps));
}

static void
start_stream (const char *before, const char *location, gboolean split)
{
  fail_unless (start_behind (before, location, split));
  send_caps (NULL);
  send_segment (0, GST_CLOCK_TIME_NONE, 0);
}

static GstFlowReturn
push (gsize frames, GstClockTime pts, GstBufferFlags flags)
{
  GstBuffer *buffer = spec_test_counting_buffer (floats_sent, frames * FRAME_FLOATS, pts);
  GST_BUFFER_FLAG_SET (buffer, flags);
  floats_sent += frames * FRAME_FLOATS;
  return gst_pad_push (source, buffer);
}

static void
send_eos (void)
{
  gst_pad_push_event (source, gst_event_new_eos ());
}

GST_START_TEST (files_are_current_after_every_buffer)
{
  start_stream (NULL, "x.npy", FALSE);
  expect_array ("x.npy", "(0, 0, 0)", 0);
  for (guint i = 0; i < 12; i++) {
    push (1, GST_SECOND + i * PERIOD, 0);
    g_autofree char *shape = g_strdup_printf ("(%u, 2, 3)", i + 1);
    expect_array ("x.npy", shape, floats_sent);
    expect_json ("x.json", "$.complete", "[false]");
  }
  send_eos ();
  expect_json ("x.json", "$.complete", "[true]");
  expect_json ("x.json", "$.format_version", "[1]");
  expect_json ("x.json", "$.product_version", "[\"" VERSION "\"]");
  expect_json ("x.json", "$.incomplete_reason", "[]");
  expect_json ("x.json", "$.frequencies[*]", "[0.0,4000.0,8000.0]");
  expect_json ("x.json", "$.settings['hop-size']", "[160]");
  expect_json ("x.json", "$.runs[*]",
      "[{\"first_frame\":0,\"start_time\":1.0,\"start_time_ns\":1000000000}]");
}
GST_END_TEST

GST_START_TEST (an_empty_stream_replaces_an_older_file)
{
  start_stream (NULL, "x.npy", FALSE);
  push (100, 0, 0);
  start_stream (NULL, "x.npy", FALSE);
  send_eos ();
  expect_array ("x.npy", "(0, 2, 3)", 0);
  expect_json ("x.json", "$.runs", "[[]]");

  fail_unless (start_behind (NULL, "x.npy", FALSE));
  send_eos ();
  expect_array ("x.npy", "(0, 0, 0)", 0);
  expect_json ("x.json", "$.complete", "[true]");
}
GST_END_TEST

static void
expect_incomplete (const char *reason)
{
  g_autofree char *quoted = g_strdup_printf ("[\"%s\"]", reason);
  expect_json ("x.json", "$.complete", "[false]");
  expect_json ("x.json", "$.incomplete_reason", quoted);
}

GST_START_TEST (the_incomplete_event_and_an_early_stop_are_explained)
{
  start_stream ("spectrogramclip frames=2", "x.npy", FALSE);
  push (3, 0, 0);
  gst_pad_push_event (source, spec_incomplete_event_new ("\"a\xff\\.wav\"\nis cut."));
  gst_pad_push_event (source, spec_incomplete_event_new ("This follows from the first."));
  send_eos ();
  stop ();
  expect_incomplete ("\\\"a\xef\xbf\xbd\\\\.wav\\\"\\nis cut.");

  start_stream (NULL, "x.npy", FALSE);
  push (3, 0, 0);
  expect_incomplete ("The file is still being written, or its writer was cut off.");
  stop ();
  expect_array ("x.npy", "(3, 2, 3)", floats_sent);
  expect_incomplete ("The pipeline was stopped before the stream ended.");
}
GST_END_TEST

static void
post_error_from (const char *name)
{
  g_autoptr (GstElement) element = gst_bin_get_by_name (GST_BIN (pipeline), name);
  GST_ELEMENT_ERROR (element, STREAM, DECODE, ("%s failed.", name), (NULL));
}

GST_START_TEST (an_error_counts_if_it_is_upstream)
{
  start_stream ("spectrogramclip name=clip frames=1", "x.npy", FALSE);
  gst_bin_add (GST_BIN (pipeline), gst_element_factory_make ("spectrogramclip", "stranger"));
  push (1, 0, 0);
  post_error_from ("stranger");
  send_eos ();
  expect_json ("x.json", "$.complete", "[true]");

  start_stream ("spectrogramclip name=clip frames=1", "x.npy", FALSE);
  push (1, 0, 0);
  post_error_from ("clip");
  send_eos ();
  expect_incomplete ("clip failed.");
}
GST_END_TEST

GST_START_TEST (a_failure_before_the_first_row_keeps_the_earlier_result)
{
  start_stream (NULL, "x.npy", FALSE);
  push (4, 0, 0);
  send_eos ();
  for (guint ending = 0; ending < 2; ending++) {
    start_stream ("spectrogramclip name=clip", "x.npy", FALSE);
    post_error_from ("clip");
    if (ending)
      send_eos ();
    stop ();
    expect_array ("x.npy", "(4, 2, 3)", 4 * FRAME_FLOATS);
    expect_json ("x.json", "$.complete", "[true]");
  }
}
GST_END_TEST

GST_START_TEST (foreign_files_are_kept)
{
  static const char *const rows[][2] = {
      {"a.wav", "a.wav"}, {"t.npy", "t.json"}, {"u.npy", "u.npy"}};
  const char *precious = "{\"format\": \"mine\"}";
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    g_autofree char *kept = NULL;
    fail_unless (g_file_set_contents (rows[i][1], precious, -1, NULL));
    fail_if (start_behind (NULL, rows[i][0], FALSE));
    spec_test_expect_message (bus, GST_MESSAGE_ERROR, rows[i][1]);
    fail_unless (g_file_get_contents (rows[i][1], &kept, NULL, NULL));
    fail_unless_equals_string (kept, precious);
    fail_if (g_file_test ("t.npy", G_FILE_TEST_EXISTS));

    fail_unless (g_file_set_contents (rows[i][1], "", 0, NULL));
    fail_unless (start_behind (NULL, rows[i][0], FALSE));
    stop ();
    g_remove (rows[i][0]);
  }
}
GST_END_TEST

GST_START_TEST (another_formats_ending_gets_a_warning)
{
  start_stream (NULL, "x.npy", FALSE);
  fail_if (gst_bus_pop_filtered (bus, GST_MESSAGE_WARNING));
  start_stream (NULL, "x.csv", FALSE);
  spec_test_expect_message (bus, GST_MESSAGE_WARNING, "NumPy array");
}
GST_END_TEST

GST_START_TEST (runs_tell_their_utc)
{
  g_autoptr (GstCaps) reference = gst_caps_new_empty_simple ("timestamp/x-unix");
  const GstClockTime noon = G_GUINT64_CONSTANT (1714564800) * GST_SECOND;
  const GstClockTime utc[] = {noon, noon + PERIOD, noon + 5 * GST_SECOND + PERIOD};
  start_stream (NULL, "x.npy", FALSE);
  for (guint i = 0; i < G_N_ELEMENTS (utc); i++) {
    GstBuffer *buffer = spec_test_counting_buffer (0, FRAME_FLOATS, i * PERIOD);
    gst_buffer_add_reference_timestamp_meta (buffer, reference, utc[i], GST_CLOCK_TIME_NONE);
    gst_pad_push (source, buffer);
  }
  expect_json ("x.json", "$.runs[*].start_utc",
      "[\"2024-05-01T12:00:00Z\",\"2024-05-01T12:00:05.010000Z\"]");
  expect_json ("x.json", "$.runs[0].start_utc_ns", "[1714564800000000000]");
}
GST_END_TEST

/* A recording from 12:00:20, with a gap of a minute from 12:03:00. */
static void
write_minutes (const char *location)
{
  static const struct {
    guint minute, seconds;
  } rows[] = {{0, 40}, {1, 60}, {2, 60}, {4, 60}};
  fail_unless (start_behind (NULL, location, FALSE));
  send_caps ("axis=bands, bands=octave, first-frequency=251.19, last-frequency=1000.0, "
             "average-time=(guint64)60000000000");
  send_segment (0, GST_CLOCK_TIME_NONE, 0);
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    const GstClockTime start = 60 * GST_SECOND * rows[i].minute;
    GstBuffer *buffer = spec_test_counting_buffer (
        (gsize) i * FRAME_FLOATS, FRAME_FLOATS, i ? start - 20 * GST_SECOND : 0);
    GST_BUFFER_DURATION (buffer) = rows[i].seconds * GST_SECOND;
    spec_buffer_add_utc (buffer, 1714564800 * GST_SECOND + start);
    spec_buffer_add_audio_time (buffer, rows[i].seconds * GST_SECOND);
    fail_unless_equals_int (gst_pad_push (source, buffer), GST_FLOW_OK);
  }
  send_eos ();
}

GST_START_TEST (timed_averages_tell_their_interval_and_their_audio)
{
  write_minutes ("x.npy");
  expect_json ("x.json", "$.frame_period", "[60.0]");
  expect_json ("x.json", "$.settings['average-time']", "[60000000000]");
  expect_json ("x.json", "$.runs[*].first_frame", "[0,1,3]");
  expect_json ("x.json", "$.runs[*].start_time", "[-20.0,40.0,220.0]");
  expect_json ("x.json", "$.runs[*].audio_seconds", "[40.0,60.0,60.0]");
  expect_json ("x.json", "$.frequencies[2]", "[1000.0]");
}
GST_END_TEST

GST_START_TEST (csv_has_a_line_for_each_row_and_channel)
{
  for (guint replaced = 0; replaced < 2; replaced++)
    write_minutes ("table.csv");
  g_autofree char *text = NULL;
  fail_unless (g_file_get_contents ("table.csv", &text, NULL, NULL));
  g_auto (GStrv) lines = g_strsplit (text, "\n", -1);
  fail_unless_equals_int (g_strv_length (lines), 10);
  fail_unless_equals_string (
      lines[0], "utc,time,audio_seconds,channel,251.188643151,501.187233627,1000");
  fail_unless_equals_string (lines[2], "2024-05-01T12:00:00Z,-20,40,1,3,4,5");
  fail_unless_equals_string (lines[7], "2024-05-01T12:04:00Z,220,60,0,18,19,20");
  expect_json ("table.csv.json", "$.complete", "[true]");

  fail_unless (g_file_set_contents ("table.csv", "hz,db\n10,-170\n", -1, NULL));
  fail_if (start_behind (NULL, "table.csv", FALSE));
}
GST_END_TEST

GST_START_TEST (runs_seeks_and_drift_keep_their_times)
{
  start_stream (NULL, "x.npy", FALSE);
  push (2, 0, 0);
  gst_pad_push_event (source, gst_event_new_gap (2 * PERIOD, 0));
  push (2, 2 * PERIOD + 1, 0);
  push (2, 4 * PERIOD, GST_BUFFER_FLAG_DISCONT);
  push (2, 10 * PERIOD, 0);
  send_eos ();

  /* A seek after the end, to a segment whose stop the frames overrun. */
  gst_pad_push_event (source, gst_event_new_flush_start ());
  gst_pad_push_event (source, gst_event_new_flush_stop (TRUE));
  send_segment (9 * GST_SECOND, 9 * GST_SECOND + PERIOD, 2 * GST_SECOND);
  push (2, 9 * GST_SECOND, 0);
  fail_unless_equals_int (push (2, 9 * GST_SECOND + 2 * PERIOD, 0), GST_FLOW_OK);
  push (1, GST_CLOCK_TIME_NONE, GST_BUFFER_FLAG_DISCONT);

  expect_array ("x.npy", "(13, 2, 3)", floats_sent);
  expect_json ("x.json", "$.complete", "[false]");
  expect_json ("x.json", "$.runs[*].first_frame", "[0,4,6,8,12]");
  expect_json ("x.json", "$.runs[*].start_time_ns", "[0,40000000,100000000,2000000000,null]");
  expect_json ("x.json", "$.runs[2].continued", "[true]");
}
GST_END_TEST

GST_START_TEST (running_time_counts_the_gaps_in_which_the_clock_stood_still)
{
  start_stream (NULL, "x.npy", FALSE);
  for (guint gaps = 0; gaps < 3; gaps++) {
    send_segment (0, GST_CLOCK_TIME_NONE, GST_SECOND * 2 * gaps);
    push (1, gaps * GST_SECOND, 0);
  }
  expect_json ("x.json", "$.runs[*].start_time", "[0.0,3.0,6.0]");
  expect_json ("x.json", "$.runs[*].running_time", "[]");

  gst_pad_push_event (source, gst_event_new_flush_start ());
  gst_pad_push_event (source, gst_event_new_flush_stop (TRUE));
  send_segment (0, GST_CLOCK_TIME_NONE, 10 * GST_SECOND);
  push (1, 0, 0);
  send_segment (0, GST_CLOCK_TIME_NONE, 12 * GST_SECOND);
  push (1, GST_SECOND, 0);
  expect_json ("x.json", "$.runs[*].running_time", "[0.0,3.0]");
}
GST_END_TEST

GST_START_TEST (many_runs_are_rarely_rewritten)
{
  start_stream (NULL, "x.npy", FALSE);
  guint rewrites = 0;
  GStatBuf before = {0};
  for (guint run = 0; run < 4000; run++) {
    fail_unless_equals_int (push (1, run * GST_SECOND, GST_BUFFER_FLAG_DISCONT), GST_FLOW_OK);
    GStatBuf now;
    g_assert_cmpint (g_stat ("x.json", &now), ==, 0);
    rewrites += now.st_ino != before.st_ino;
    before = now;
    if (run < 80 || run == 3999) {
      g_autofree char *query = g_strdup_printf ("$.runs[%u].first_frame", run);
      g_autofree char *expected = g_strdup_printf ("[%u]", run);
      expect_json ("x.json", query, expected);
    }
  }
  g_assert_cmpuint (rewrites, <, 20);
}
GST_END_TEST

GST_START_TEST (other_settings_are_recorded_and_another_shape_is_an_error)
{
  start_stream (NULL, "x.npy", FALSE);
  push (1, 0, 0);
  send_caps ("log=db");
  push (1, PERIOD, 0);
  expect_json ("x.json", "$.unit", "[\"power\"]");
  expect_json ("x.json", "$.runs[1].settings.log", "[\"db\"]");

  send_caps ("channels=1, bins=6");
  fail_unless_equals_int (push (1, 2 * PERIOD, 0), GST_FLOW_ERROR);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "(2, 3) float32 to (1, 6) float32");
  send_eos ();
  expect_array ("x.npy", "(2, 2, 3)", 12);
  expect_json ("x.json", "$.complete", "[false]");
}
GST_END_TEST

GST_START_TEST (split_starts_the_next_file)
{
  start_stream (NULL, "9%%-%02d.npy", TRUE);
  push (2, 0, 0);
  send_caps ("bins=100");
  send_caps ("channels=1, output=complex");
  floats_sent = 0;
  push (3, GST_SECOND, 0);
  send_caps ("bins=200");
  send_eos ();
  expect_array ("9%-00.npy", "(2, 2, 3)", 12);
  expect_array ("9%-01.npy", "'<c8', 'fortran_order': False, 'shape': (3, 1, 3)", 18);
  expect_json ("9%-00.json", "$.complete", "[true]");
  expect_json ("9%-01.json", "$.complete", "[true]");
  expect_json ("9%-01.json", "$.runs[*].start_time", "[1.0]");
  fail_if (g_file_test ("9%-02.npy", G_FILE_TEST_EXISTS));
}
GST_END_TEST

static void
capture (const char *pattern, gsize frames)
{
  start_stream (NULL, pattern, TRUE);
  push (frames, 0, 0);
  send_eos ();
}

GST_START_TEST (a_pattern_replaces_no_file)
{
  capture ("[a]*-%02d.npy", 1);
  capture ("[a]*-%02d.npy", 2);
  expect_array ("[a]*-00.npy", "(1, 2, 3)", 6);
  expect_array ("[a]*-01.npy", "(2, 2, 3)", 12);

  /* The highest number counts, however wide it is and whatever the file holds. */
  static const char *const others[] = {"[a]*-7.npy", "[a]*-08.json", "[a]*-50-old.npy", "a-60.npy"};
  for (guint i = 0; i < G_N_ELEMENTS (others); i++)
    fail_unless (g_file_set_contents (others[i], "", 0, NULL));
  start_stream (NULL, ".//[a]*-%02d.npy", TRUE);
  push (3, 0, 0);
  expect_array ("[a]*-09.npy", "(3, 2, 3)", 18);

  /* Another capture takes the next number while this one runs. */
  fail_unless (g_file_set_contents ("[a]*-10.npy", "", 0, NULL));
  send_caps ("channels=1, output=complex");
  floats_sent = 0;
  push (1, GST_SECOND, 0);
  expect_array ("[a]*-11.npy", "(1, 1, 3)", 6);
}
GST_END_TEST

#define NOON (1714564800 * GST_SECOND)

static GstFlowReturn
push_at (gsize frames, GstClockTime utc, GstBufferFlags flags)
{
  GstBuffer *buffer = spec_test_counting_buffer (floats_sent, frames * FRAME_FLOATS, utc - NOON);
  spec_buffer_add_utc (buffer, utc);
  GST_BUFFER_FLAG_SET (buffer, flags);
  floats_sent += frames * FRAME_FLOATS;
  return gst_pad_push (source, buffer);
}

/* The next file that is announced is complete, and has so many of the frames that were pushed. */
static void
expect_file (const char *stem, gsize start, gsize frames)
{
  g_autofree char *path = g_strconcat (stem, ".npy", NULL);
  g_autofree char *json_path = g_strconcat (stem, ".json", NULL);
  g_autofree char *shape = g_strdup_printf ("(%zu, 2, 3)", frames);
  g_autoptr (GstMessage) news = gst_bus_timed_pop_filtered (bus, -1, GST_MESSAGE_ELEMENT);
  fail_unless_equals_string (
      gst_structure_get_string (gst_message_get_structure (news), "location"), path);
  expect_array_from (path, shape, start * FRAME_FLOATS, frames * FRAME_FLOATS);
  expect_json (json_path, "$.complete", "[true]");
}

GST_START_TEST (split_time_cuts_at_the_frame_on_the_clock)
{
  split_time = 10 * GST_SECOND;
  start_stream (NULL, "{utc}.npy", FALSE);
  push_at (2200, NOON + 8505 * GST_MSECOND, 0);
  /* The clock drifts back, there is a long gap, and then the clock is set back. */
  push_at (2, NOON + 29 * GST_SECOND, 0);
  push_at (3, NOON + 77 * GST_SECOND, GST_BUFFER_FLAG_DISCONT);
  push_at (4, NOON + 10 * GST_SECOND, 0);
  send_eos ();
  expect_file ("20240501T120008Z", 0, 150);
  expect_file ("20240501T120010Z", 150, 1000);
  expect_file ("20240501T120020Z", 1150, 1000);
  expect_file ("20240501T120030Z", 2150, 52);
  expect_file ("20240501T120117Z", 2202, 3);
  expect_file ("20240501T120010Z_1", 2205, 4);
  expect_json ("20240501T120010Z.json", "$.runs[*]",
      "[{\"first_frame\":0,\"start_time\":10.005,\"start_time_ns\":10005000000,"
      "\"start_utc\":\"2024-05-01T12:00:10.005000Z\",\"start_utc_ns\":1714564810005000000,"
      "\"continued\":true}]");
  expect_json ("20240501T120117Z.json", "$.runs[*].continued", "[]");

  start_stream (NULL, "{utc}.npy", FALSE);
  push_at (5, NOON + 10 * GST_SECOND, 0);
  send_eos ();
  expect_file ("20240501T120010Z_2", 0, 5);
}
GST_END_TEST

GST_START_TEST (without_utc_files_follow_the_streams_time_and_need_numbers)
{
  split_time = GST_SECOND;
  start_stream (NULL, "%d.npy", FALSE);
  push (150, GST_SECOND / 2, 0);
  send_eos ();
  expect_file ("0", 0, 50);
  expect_file ("1", 50, 100);

  start_stream (NULL, "{utc}.npy", FALSE);
  fail_unless_equals_int (push (1, 0, 0), GST_FLOW_ERROR);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "Number the files with %d");
  fail_if (start_behind (NULL, "absent/{utc}.npy", FALSE));
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "absent/");
  fail_if (start_behind (NULL, "x.npy", FALSE));
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "{utc}");
}
GST_END_TEST

GST_START_TEST (split_now_needs_no_buffer_and_takes_the_new_location)
{
  start_stream (NULL, "a%d.npy", TRUE);
  g_signal_emit_by_name (sink, "split-now");
  push (2, 0, 0);
  g_object_set (sink, "location", "b%02d.npy", NULL);
  push (1, 2 * PERIOD, 0);
  g_signal_emit_by_name (sink, "split-now");
  expect_file ("a0", 0, 3);
  push (4, 3 * PERIOD, 0);
  g_object_set (sink, "location", "%s.npy", NULL);
  g_signal_emit_by_name (sink, "split-now");
  push (5, 7 * PERIOD, 0);
  spec_test_expect_message (bus, GST_MESSAGE_WARNING, "The earlier location stays");
  g_signal_emit_by_name (sink, "split-now");
  send_eos ();
  expect_file ("b00", 3, 4);
  expect_file ("b01", 7, 5);
  fail_if (g_file_test ("b02.npy", G_FILE_TEST_EXISTS));

  start_stream (NULL, "c%d.npy", TRUE);
  g_object_set (sink, "location", "missing/%d.npy", NULL);
  push (2, 0, 0);
  spec_test_expect_message (bus, GST_MESSAGE_WARNING, "missing/0.npy");
  g_signal_emit_by_name (sink, "split-now");
  push (1, 2 * PERIOD, 0);
  send_eos ();
  expect_file ("c0", 0, 2);
  expect_file ("c1", 2, 1);

  start_stream (NULL, "5%.npy", FALSE);
  push (2, 0, 0);
  g_signal_emit_by_name (sink, "split-now");
  push (1, 2 * PERIOD, 0);
  send_eos ();
  expect_file ("5%", 0, 2);
  expect_file ("5%_1", 2, 1);
}
GST_END_TEST

/* While there is a queue, each fsync () puts its file's name there, and waits to be given its
 * errno, plus 1. */
static GAsyncQueue *synced_names;
static GAsyncQueue *sync_outcomes;

int __wrap_fsync (int fd); /* NOLINT(bugprone-reserved-identifier) */

int
__wrap_fsync (int fd) /* NOLINT(bugprone-reserved-identifier) */
{
  if (!synced_names)
    return 0;
  g_autofree char *link = g_strdup_printf ("/proc/self/fd/%d", fd);
  g_autofree char *path = g_file_read_link (link, NULL);
  g_async_queue_push (synced_names, g_path_get_basename (path));
  errno = GPOINTER_TO_INT (g_async_queue_pop (sync_outcomes)) - 1;
  return errno ? -1 : 0;
}

static void
expect_sync (const char *start, int outcome)
{
  g_autofree char *name = g_async_queue_pop (synced_names);
  fail_unless (g_str_has_prefix (name, start), "%s was synced, and not %s", name, start);
  g_async_queue_push (sync_outcomes, GINT_TO_POINTER (outcome + 1));
}

GST_START_TEST (a_file_is_synced_before_it_is_complete_while_the_next_grows)
{
  synced_names = g_async_queue_new ();
  sync_outcomes = g_async_queue_new ();
  split_time = GST_SECOND;
  start_stream (NULL, "%d.npy", FALSE);
  push (150, 0, 0);
  expect_array_from ("1.npy", "(50, 2, 3)", 100 * FRAME_FLOATS, 50 * FRAME_FLOATS);
  expect_json ("0.json", "$.complete", "[false]");
  expect_sync ("0.npy", 0);
  expect_sync (".0.json", 0);
  expect_sync ("spectrogramsink-", 0);
  expect_file ("0", 0, 100);

  push (60, 150 * PERIOD, 0);
  expect_sync ("1.npy", EIO);
  send_eos ();
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "\"1.npy\"");
  expect_json ("1.json", "$.complete", "[false]");
  g_clear_pointer (&synced_names, g_async_queue_unref);
  g_clear_pointer (&sync_outcomes, g_async_queue_unref);
}
GST_END_TEST

GST_START_TEST (any_name_is_taken_as_it_stands)
{
  static const char *const rows[][2] = {{"100%s %d \"é\"!\n.npy", "100%s %d \"é\"!\n.json"},
      {"latin-\xe9.npy", "latin-\xe9.json"}, {"bare", "bare.json"}, {"x.json", "x.json.json"}};
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    start_stream (NULL, rows[i][0], FALSE);
    push (1, 0, 0);
    expect_array (rows[i][0], "(1, 2, 3)", 6);
    expect_json (rows[i][1], "$.runs[0].first_frame", "[0]");
  }
}
GST_END_TEST

GST_START_TEST (a_bad_location_is_named)
{
  static const char *const patterns[] = {"x.npy", "%s.npy", "%d-%d", "%d%", "%09999999999999d"};
  for (guint i = 0; i < G_N_ELEMENTS (patterns); i++) {
    fail_if (start_behind (NULL, patterns[i], TRUE));
    spec_test_expect_message (bus, GST_MESSAGE_ERROR, patterns[i]);
  }
  static const char *const rows[][2] = {{NULL, "location"}, {"absent/x.npy", "absent/x.npy"},
      {"taken.json", "taken.json"}, {"taken.npy", "taken.json"}};
  fail_unless (g_mkdir ("taken.json", 0700) == 0);
  for (guint i = 0; i < G_N_ELEMENTS (rows); i++) {
    fail_if (start_behind (NULL, rows[i][0], FALSE));
    spec_test_expect_message (bus, GST_MESSAGE_ERROR, rows[i][1]);
  }
}
GST_END_TEST

/* A limit on file size fails writes as a full disk does: part of one first, then all. */
static void
push_until_full (gsize frames, GstBufferFlags flags)
{
  struct rlimit usual;
  getrlimit (RLIMIT_FSIZE, &usual);
  signal (SIGXFSZ, SIG_IGN);
  setrlimit (RLIMIT_FSIZE, &(struct rlimit){10000, usual.rlim_max});
  for (guint i = 0; i < 1000 && push (frames, i * frames * PERIOD, flags) == GST_FLOW_OK;)
    i++;
  setrlimit (RLIMIT_FSIZE, &usual);
  send_eos ();
}

GST_START_TEST (a_full_disk_keeps_every_frame_that_fitted)
{
  start_stream (NULL, "x.npy", FALSE);
  push_until_full (100, 0);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "\"x.npy\"");
  expect_array ("x.npy", "(411, 2, 3)", 411 * FRAME_FLOATS);
  expect_json ("x.json", "$.complete", "[false]");

  start_stream (NULL, "x.npy", FALSE);
  push_until_full (1, GST_BUFFER_FLAG_DISCONT);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "\"x.json\"");
  expect_array ("x.npy", ", 2, 3)", floats_sent - FRAME_FLOATS);
  expect_json ("x.json", "$.complete", "[false]");
}
GST_END_TEST

GST_START_TEST (clips_keep_their_settings_and_padding)
{
  start_stream ("spectrogramclip frames=10 step=5 layout=bins-frames", "x.npy", FALSE);
  push (17, 0, 0);
  push (10, GST_SECOND, GST_BUFFER_FLAG_DISCONT);
  send_eos ();
  expect_json ("x.json", "$.dimensions[*]", "[\"clips\",\"channels\",\"bins\",\"frames\"]");
  expect_json ("x.json", "$.clip.step", "[5]");
  expect_json ("x.json", "$.frequencies[1]", "[4000.0]");
  expect_json ("x.json", "$.runs[*].first_clip", "[0,3]");
  expect_json ("x.json", "$.runs[*].last_clip_frames", "[7,10]");
  expect_json ("x.json", "$.runs[*].audio_frames", "[17,10]");

  start_stream ("spectrogramclip", "%d.npy", TRUE);
  push (1, 0, 0);
  push (4, GST_SECOND, GST_BUFFER_FLAG_DISCONT);
  send_eos ();
  expect_array ("0.npy", "(1, 2, 1, 3)", 6);
  expect_json ("1.json", "$.clip.frames", "[4]");
}
GST_END_TEST

GST_START_TEST (foreign_tensors_are_refused)
{
  g_autoptr (GstCaps) caps = gst_caps_from_string (
      "other/tensors, format=static, num_tensors=1, types=float32, dimensions=(string)3:1:2");
  fail_unless (start_behind (NULL, "x.npy", FALSE));
  gst_pad_push_event (source, gst_event_new_caps (caps));
  send_segment (0, GST_CLOCK_TIME_NONE, 0);
  fail_unless_equals_int (push (1, 0, 0), GST_FLOW_ERROR);
  spec_test_expect_message (bus, GST_MESSAGE_ERROR, "spectrogramclip");
}
GST_END_TEST

GST_START_TEST (made_up_input_works_or_is_an_error)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (3);
  for (guint trial = 0; trial < spec_test_rounds (150); trial++) {
    g_autoptr (GstCaps) caps = spec_test_made_up_caps (random);
    stop ();
    g_remove ("x.npy"); /* an earlier result would outlive a refused stream */
    fail_unless (start_behind (NULL, "x.npy", FALSE));
    gst_pad_push_event (source, gst_event_new_caps (caps));
    send_segment (0, GST_CLOCK_TIME_NONE, 0);
    const GstFlowReturn flow = gst_pad_push (
        source, spec_test_counting_buffer (0, 3 * g_rand_int_range (random, 1, 9), trial));
    send_eos ();
    g_autoptr (GstMessage) error = gst_bus_pop_filtered (bus, GST_MESSAGE_ERROR);
    fail_unless ((flow == GST_FLOW_OK) == !error, "trial %u", trial);
    expect_json ("x.json", "$.complete", error ? "[false]" : "[true]");
  }
}
GST_END_TEST

static void
tear_down (void)
{
  stop ();
  split_time = 0;
  leave_folder ();
}

static Suite *
sink_suite (void)
{
  Suite *suite = suite_create ("spectrogramsink");
  TCase *cases = tcase_create ("files");
  spec_elements_register (NULL);
  suite_add_tcase (suite, cases);
  tcase_add_checked_fixture (cases, enter_folder, tear_down);
  tcase_add_test (cases, files_are_current_after_every_buffer);
  tcase_add_test (cases, an_empty_stream_replaces_an_older_file);
  tcase_add_test (cases, the_incomplete_event_and_an_early_stop_are_explained);
  tcase_add_test (cases, an_error_counts_if_it_is_upstream);
  tcase_add_test (cases, a_failure_before_the_first_row_keeps_the_earlier_result);
  tcase_add_test (cases, foreign_files_are_kept);
  tcase_add_test (cases, another_formats_ending_gets_a_warning);
  tcase_add_test (cases, runs_tell_their_utc);
  tcase_add_test (cases, timed_averages_tell_their_interval_and_their_audio);
  tcase_add_test (cases, csv_has_a_line_for_each_row_and_channel);
  tcase_add_test (cases, runs_seeks_and_drift_keep_their_times);
  tcase_add_test (cases, running_time_counts_the_gaps_in_which_the_clock_stood_still);
  tcase_add_test (cases, many_runs_are_rarely_rewritten);
  tcase_add_test (cases, other_settings_are_recorded_and_another_shape_is_an_error);
  tcase_add_test (cases, split_starts_the_next_file);
  tcase_add_test (cases, a_pattern_replaces_no_file);
  tcase_add_test (cases, split_time_cuts_at_the_frame_on_the_clock);
  tcase_add_test (cases, without_utc_files_follow_the_streams_time_and_need_numbers);
  tcase_add_test (cases, split_now_needs_no_buffer_and_takes_the_new_location);
  tcase_add_test (cases, a_file_is_synced_before_it_is_complete_while_the_next_grows);
  tcase_add_test (cases, any_name_is_taken_as_it_stands);
  tcase_add_test (cases, a_bad_location_is_named);
  tcase_add_test (cases, a_full_disk_keeps_every_frame_that_fitted);
  tcase_add_test (cases, clips_keep_their_settings_and_padding);
  tcase_add_test (cases, foreign_tensors_are_refused);
  tcase_add_test (cases, made_up_input_works_or_is_an_error);
  return suite;
}

SPEC_CHECK_MAIN (sink)
