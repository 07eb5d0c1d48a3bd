/* Each element sits in a player, on a tee beside an audio sink. The player must pause, seek and
 * play on, whether the element answers at once or holds far more audio than the sink's queue. */
#include <glib/gstdio.h>
#include <gst/check/gstcheck.h>

#include "gst/elements/elements.h"
#include "gst/view/gstspectrogramview.h"
#include "tests/players/audio-sink.h"
#include "tests/support/effort.h"
#include "tests/support/suite.h"

#define PATIENCE (20 * GST_SECOND)

#define QUICK "gpuspectrogram backend=cpu "
#define SLOW "gpuspectrogram backend=cpu fft-size=131072 "
#define VIDEO " ! video/x-raw,width=64,height=36"
#define SCREEN " ! fakesink sync=true"

static const char *const branches[] = {
    QUICK SCREEN,
    QUICK "max-latency=0" SCREEN,
    QUICK "max-latency=10000000000 ! fakesink",
    SLOW SCREEN,
    QUICK "average=0" SCREEN,
    QUICK "! spectrogramclip frames=2" SCREEN,
    QUICK "! spectrogramclip frames=3000" SCREEN,
    SLOW "! spectrogramclip frames=2 ! fakesink",
    QUICK "! spectrogramsink location=out.npy",
    SLOW "! spectrogramsink location=out.npy",
    QUICK "! spectrogramview" VIDEO SCREEN,
    SLOW "! spectrogramview" VIDEO SCREEN,
    QUICK "max-latency=0 ! spectrogramview" VIDEO ",framerate=1/5" SCREEN,
    QUICK "! spectrogramview mode=overview" VIDEO SCREEN,
    SLOW "! spectrogramview mode=overview" VIDEO " ! videoconvert ! pngenc ! fakesink async=false",
    QUICK "! spectrogramview mode=spectrum" VIDEO ",framerate=30/1" SCREEN,
    SLOW "! spectrogramview mode=spectrum" VIDEO ",framerate=30/1" SCREEN,
    QUICK "! spectrogramview mode=spectrum" VIDEO " ! fakesink",
    "gpuspectrum interval=10000000" SCREEN,
    "gpuspectrum bands=65537 interval=10000000000" SCREEN,
};

static GstElement *
launch (const char *description)
{
  g_autoptr (GError) error = NULL;
  GstElement *pipeline = gst_object_ref_sink (gst_parse_launch (description, &error));
  fail_if (error, "%s", error ? error->message : "");
  return pipeline;
}

static void
wait_for_state (GstElement *player, const char *step)
{
  fail_unless (gst_element_get_state (player, NULL, NULL, PATIENCE) == GST_STATE_CHANGE_SUCCESS,
      "the player hangs at: %s", step);
}

static void
change_state (GstElement *player, GstState state, const char *step)
{
  gst_element_set_state (player, state);
  wait_for_state (player, step);
}

static void
seek (GstElement *player, GstClockTime start, GstClockTime stop, const char *step)
{
  fail_unless (gst_element_seek (player, 1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
      start, GST_SEEK_TYPE_SET, stop));
  wait_for_state (player, step);
}

static void
wait_until_heard (GstElement *player, GstClockTime time)
{
  g_autoptr (GstElement) speaker = gst_bin_get_by_name (GST_BIN (player), "speaker");
  gint64 position = 0;
  for (GstClockTime waited = 0; position < (gint64) time; waited += 10 * GST_MSECOND) {
    fail_unless (
        waited < PATIENCE, "the sound stops at %" GST_TIME_FORMAT, GST_TIME_ARGS (position));
    g_usleep (10000);
    gst_element_query_position (speaker, GST_FORMAT_TIME, &position);
  }
}

static void
play_to_the_end (GstElement *pipeline)
{
  g_autoptr (GstBus) bus = gst_element_get_bus (pipeline);
  gst_element_set_state (pipeline, GST_STATE_PLAYING);
  g_autoptr (GstMessage) message =
      gst_bus_timed_pop_filtered (bus, PATIENCE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  fail_unless (message && GST_MESSAGE_TYPE (message) == GST_MESSAGE_EOS);
  gst_element_set_state (pipeline, GST_STATE_NULL);
}

static char *folder;

static void
enter_folder (void)
{
  folder = g_dir_make_tmp ("players-XXXXXX", NULL);
  fail_unless (folder && g_chdir (folder) == 0);
  g_autoptr (GstElement) writer =
      launch ("audiotestsrc num-buffers=60 samplesperbuffer=16000 ! "
              "audio/x-raw,format=S16LE,rate=16000 ! wavenc ! filesink location=in.wav");
  play_to_the_end (writer);
}

static void
leave_folder (void)
{
  g_autoptr (GDir) files = g_dir_open (".", 0, NULL);
  for (const char *name; (name = g_dir_read_name (files));)
    g_unlink (name);
  g_rmdir (folder);
  g_free (folder);
}

/* The sources differ in their buffers: 40 ms, and seconds. The first round takes them in turn, and
 * the second, which runs only on request, the other way round. */
GST_START_TEST (test_pause_seek_and_resume)
{
  const guint count = G_N_ELEMENTS (branches);
  g_autofree char *description = g_strdup_printf (
      "%s ! tee name=t ! queue ! silentsink name=speaker buffer-time=40000 t. ! queue ! %s",
      (__i__ % count + __i__ / count) % 2 ? "recordingsrc location=in.wav"
                                          : "filesrc location=in.wav ! wavparse",
      branches[__i__ % count]);
  g_autoptr (GstElement) player = launch (description);
  change_state (player, GST_STATE_PLAYING, "start");
  wait_until_heard (player, 30 * GST_MSECOND);
  change_state (player, GST_STATE_PAUSED, "pause");
  change_state (player, GST_STATE_PLAYING, "resume");
  wait_until_heard (player, 80 * GST_MSECOND);

  change_state (player, GST_STATE_PAUSED, "second pause");
  seek (player, 20 * GST_SECOND, GST_CLOCK_TIME_NONE, "seek while paused");
  change_state (player, GST_STATE_PLAYING, "resume after a seek");
  wait_until_heard (player, 20030 * GST_MSECOND);

  seek (player, 10 * GST_SECOND, GST_CLOCK_TIME_NONE, "seek while playing");
  change_state (player, GST_STATE_PAUSED, "pause after a seek");
  seek (player, 5 * GST_SECOND, 5020 * GST_MSECOND, "seek to the last part");
  play_to_the_end (player);
}
GST_END_TEST;

static Suite *
players_suite (void)
{
  spec_elements_register (NULL);
  spec_view_register (NULL);
  register_silent_sink ();
  Suite *suite = suite_create ("players");
  TCase *tcase = tcase_create ("beside-an-audio-sink");
  tcase_set_timeout (tcase, 120);
  tcase_add_checked_fixture (tcase, enter_folder, leave_folder);
  const guint rounds = spec_test_is_thorough () ? 2 : 1;
  tcase_add_loop_test (tcase, test_pause_seek_and_resume, 0, rounds * G_N_ELEMENTS (branches));
  suite_add_tcase (suite, tcase);
  return suite;
}

SPEC_CHECK_MAIN (players)
