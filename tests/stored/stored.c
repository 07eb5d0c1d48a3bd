/* Damages stored results at random, and seeks in them while they play. What is read from sound
 * ones is tested in tests/python/test_stored.py, where no sanitizer runs. */
#include <glib/gstdio.h>
#include <gst/check/gstcheck.h>

#include "gst/elements/elements.h"
#include "io/result.h"
#include "io/stored/stored.h"
#include "tests/sink/files.h"
#include "tests/support/effort.h"
#include "tests/support/suite.h"

#define FOLDER RELEASE "/batch/resampled"

/* Cuts the file, changes a byte, or puts an extreme value in the place of a number. */
static void
damage (GString *text, GRand *random)
{
  static const char *const values[] = {"0", "-1", "1.5", "65536", "2147483647", "1e300", "null",
      "9223372036854775807", "-9223372036854775808", "2305843009213693951", "\"a\"", "[]", "{}"};
  gsize place = g_rand_int_range (random, 0, (gint32) text->len);
  const gint way = g_rand_int_range (random, 0, 8);
  if (way == 0) {
    g_string_truncate (text, MAX (place, 1));
  } else if (way == 1) {
    text->str[place] = (char) g_rand_int (random);
  } else {
    place += strcspn (text->str + place, ":");
    place += strcspn (text->str + place, "0123456789");
    g_string_erase (text, (gssize) place, (gssize) strspn (text->str + place, "0123456789.e-"));
    g_string_insert (
        text, (gssize) place, values[g_rand_int_range (random, 0, G_N_ELEMENTS (values))]);
  }
}

static void
copy_file (const char *from, const char *to, GRand *damaging)
{
  g_autofree char *bytes = NULL;
  gsize size = 0;
  fail_unless (g_file_get_contents (from, &bytes, &size, NULL));
  g_autoptr (GString) text = g_string_new_len (bytes, (gssize) size);
  if (damaging)
    damage (text, damaging);
  fail_unless (g_file_set_contents_full (to, text->str, (gssize) text->len, 0, 0600, NULL));
}

/* With `random`, one of the two files is damaged. */
static void
copy_result (const char *from, const char *to, GRand *random)
{
  g_autofree char *json_from = spec_result_dup_json_path (from);
  g_autofree char *json_to = spec_result_dup_json_path (to);
  const gboolean damages_array = random && g_rand_int_range (random, 0, 4) == 0;
  copy_file (from, to, damages_array ? random : NULL);
  copy_file (json_from, json_to, damages_array ? NULL : random);
}

static GstFlowReturn
count_bytes (GstPad *pad, GstObject *parent, GstBuffer *buffer)
{
  *(gsize *) gst_pad_get_element_private (pad) += gst_buffer_get_size (buffer);
  gst_buffer_unref (buffer);
  return GST_FLOW_OK;
}

static gboolean
follow_event (GstPad *pad, GstObject *parent, GstEvent *event)
{
  if (GST_EVENT_TYPE (event) == GST_EVENT_FLUSH_STOP)
    *(gsize *) gst_pad_get_element_private (pad) = 0;
  if (GST_EVENT_TYPE (event) == GST_EVENT_EOS)
    gst_bus_post (g_object_get_data (G_OBJECT (pad), "bus"), gst_message_new_eos (NULL));
  gst_event_unref (event);
  return TRUE;
}

/* Seeks so many times, the last time to the start. Returns the bytes that came after that. */
static gsize
play (const char *location, guint seeks, GError **error)
{
  static GstStaticPadTemplate any =
      GST_STATIC_PAD_TEMPLATE ("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  gsize bytes = 0;
  g_autoptr (GstBus) bus = gst_bus_new ();
  g_autoptr (GstElement) source =
      gst_object_ref_sink (gst_element_factory_make ("spectrogramsrc", NULL));
  g_autoptr (GstPad) pad = gst_object_ref_sink (gst_pad_new_from_static_template (&any, "sink"));
  GST_PAD_SET_ACCEPT_TEMPLATE (pad);
  g_object_set (source, "location", location, NULL);
  gst_element_set_bus (source, bus);
  g_object_set_data (G_OBJECT (pad), "bus", bus);
  gst_pad_set_element_private (pad, &bytes);
  gst_pad_set_chain_function (pad, count_bytes);
  gst_pad_set_event_function (pad, follow_event);
  gst_pad_set_active (pad, TRUE);
  gst_pad_link (source->srcpads->data, pad);
  gst_element_set_state (source, GST_STATE_PLAYING);

  /* Each EOS may be that of an earlier seek, so the pad tells whether the last has come. */
  while (seeks-- > 0)
    fail_unless (gst_element_seek_simple (
        source, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, (gint64) (seeks % 12) * GST_SECOND));
  for (gboolean has_ended = FALSE; !has_ended;) {
    g_autoptr (GstMessage) message =
        gst_bus_timed_pop_filtered (bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
    if (GST_MESSAGE_TYPE (message) == GST_MESSAGE_ERROR)
      gst_message_parse_error (message, error, NULL);
    g_autoptr (GstEvent) eos = gst_pad_get_sticky_event (source->srcpads->data, GST_EVENT_EOS, 0);
    has_ended = *error || eos;
  }
  gst_element_set_state (source, GST_STATE_NULL);
  gst_bus_set_flushing (bus, TRUE);
  return bytes;
}

static gsize
measure (const char *location, GError **error)
{
  g_autoptr (SpecStored) stored = spec_stored_open (location, error);
  g_autofree char *text = stored ? spec_stored_describe (stored, error) : NULL;
  if (!text)
    return 0;
  g_autoptr (json_object) description = json_tokener_parse (text);
  fail_unless (description != NULL, "%s", text);
  return spec_stored_get_info (stored)->rows * spec_stored_get_info (stored)->format.row_bytes;
}

GST_START_TEST (test_damage_is_named_or_harmless)
{
  static const char *const sources[][3] = {
      {RELEASE "/utc-clips.npy", "damaged.npy"},
      {RELEASE "/utc-levels.csv", "damaged.csv"},
      {RELEASE "/utc-levels.npy", "damaged.npy"},
      {FOLDER "/20240501_120010.wav.npy", "damaged.npy", FOLDER "/20240501_120000.wav.npy"},
  };
  const guint seed = spec_test_first_seed ();
  const guint rounds = spec_test_rounds (400);
  guint refusals = 0;
  for (guint round = seed; round < seed + rounds; round++) {
    g_autoptr (GRand) random = g_rand_new_with_seed (round);
    const char *const *source = sources[round % G_N_ELEMENTS (sources)];
    enter_folder ();
    copy_result (source[0], source[1], random);
    if (source[2])
      copy_result (source[2], "sound.npy", NULL);
    g_autofree char *folder = g_get_current_dir ();
    const char *location = source[2] ? folder : source[1];

    g_autoptr (GError) error = NULL;
    const gsize played = play (location, 0, &error);
    if (error)
      fail_unless (strstr (error->message, "damaged.") || strstr (error->message, location),
          "seed %u: %s", round, error->message);
    else
      fail_unless (played == measure (location, NULL), "seed %u", round);
    refusals += error != NULL;
    leave_folder ();
  }
  fail_unless (rounds < 100 || (refusals > rounds / 10 && refusals < rounds));
}
GST_END_TEST

GST_START_TEST (test_seeks_while_playing)
{
  g_autoptr (GError) error = NULL;
  const gsize played = play (FOLDER, 200, &error);
  fail_unless (!error && played > 0);
  fail_unless_equals_uint64 (played, measure (FOLDER, NULL));
}
GST_END_TEST

static Suite *
stored_suite (void)
{
  spec_elements_register (NULL);
  Suite *suite = suite_create ("stored");
  TCase *cases = tcase_create ("stored");
  tcase_set_timeout (cases, 0);
  suite_add_tcase (suite, cases);
  tcase_add_test (cases, test_damage_is_named_or_harmless);
  tcase_add_test (cases, test_seeks_while_playing);
  return suite;
}

SPEC_CHECK_MAIN (stored)
