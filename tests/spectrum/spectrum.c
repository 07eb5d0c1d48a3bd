/* Holds gpuspectrum to GStreamer's spectrum: both get the same buffers, and after each one their
 * messages must agree. */
#include <gst/audio/audio.h>
#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>
#include <math.h>

#include "gst/elements/elements.h"
#include "tests/support/suite.h"

#define MAGNITUDE_TOLERANCE 0.01 /* dB */
#define PHASE_TOLERANCE 0.001    /* radians */

enum {
  OURS,
  STOCK
};
static const char *const factories[] = {"gpuspectrum", "spectrum"};

typedef struct {
  GstHarness *harnesses[2];
  GstBus *buses[2];
  GstAudioInfo audio;
  GRand *random;
  guint64 position; /* in samples */
  guint messages;
  gboolean widens; /* the stock element gets the audio as S32 */
} Pair;

static void
set_properties (Pair *pair, const char *properties)
{
  g_auto (GStrv) words = g_strsplit_set (properties, " =", -1);
  for (char **word = words; *word; word += 2)
    for (guint i = 0; i < 2; i++)
      gst_util_set_object_arg (G_OBJECT (pair->harnesses[i]->element), word[0], word[1]);
}

static void
set_audio (Pair *pair, GstAudioFormat format, gint rate, gint channels)
{
  gst_audio_info_set_format (&pair->audio, format, rate, channels, NULL);
  for (guint i = 0; i < 2; i++) {
    GstCaps *caps = gst_audio_info_to_caps (&pair->audio);
    if (i == STOCK && pair->widens)
      gst_caps_set_simple (caps, "format", G_TYPE_STRING, GST_AUDIO_NE (S32), NULL);
    gst_harness_set_src_caps (pair->harnesses[i], caps);
  }
}

static Pair *
pair_new (const char *properties)
{
  Pair *pair = g_new0 (Pair, 1);
  pair->random = g_rand_new_with_seed (1);
  for (guint i = 0; i < 2; i++) {
    pair->harnesses[i] = gst_harness_new (factories[i]);
    pair->buses[i] = gst_bus_new ();
    gst_element_set_bus (pair->harnesses[i]->element, pair->buses[i]);
  }
  set_properties (pair, properties);
  set_audio (pair, GST_AUDIO_FORMAT_F32, 8000, 1);
  return pair;
}

static void
pair_free (Pair *pair)
{
  for (guint i = 0; i < 2; i++) {
    gst_bus_set_flushing (pair->buses[i], TRUE);
    gst_harness_teardown (pair->harnesses[i]);
    gst_object_unref (pair->buses[i]);
  }
  g_rand_free (pair->random);
  g_free (pair);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Pair, pair_free)

/* Noise and a tone, which is different in each channel. */
static GstBuffer *
new_audio (Pair *pair, guint count, gdouble gain)
{
  const GstAudioInfo *audio = &pair->audio;
  const gsize size = (gsize) count * audio->channels;
  g_autofree gdouble *floats = g_new (gdouble, size);
  g_autofree gint32 *integers = g_new (gint32, size);
  for (gsize i = 0; i < size; i++) {
    const guint64 time = pair->position + i / audio->channels;
    const gdouble tone = 0.4 * sin (time * (0.3 + 0.1 * (i % audio->channels)));
    floats[i] = gain * (tone + g_rand_double_range (pair->random, -0.2, 0.2));
    integers[i] = isnan (gain) ? 0 : floats[i] * G_MAXINT32;
  }
  guint8 *bytes = g_malloc (count * audio->bpf);
  audio->finfo->pack_func (
      audio->finfo, 0, GST_AUDIO_INFO_IS_FLOAT (audio) ? (gpointer) floats : integers, bytes, size);
  GstBuffer *buffer = gst_buffer_new_wrapped (bytes, count * audio->bpf);
  GST_BUFFER_PTS (buffer) = gst_util_uint64_scale (pair->position, GST_SECOND, audio->rate);
  pair->position += count;
  return buffer;
}

static void
assert_close (const char *name, const GValue *ours, const GValue *stock, gdouble tolerance)
{
  g_assert_cmpstr (G_VALUE_TYPE_NAME (ours), ==, G_VALUE_TYPE_NAME (stock));
  if (GST_VALUE_HOLDS_LIST (stock)) {
    g_assert_cmpuint (gst_value_list_get_size (ours), ==, gst_value_list_get_size (stock));
    for (guint i = 0; i < gst_value_list_get_size (stock); i++)
      assert_close (
          name, gst_value_list_get_value (ours, i), gst_value_list_get_value (stock, i), tolerance);
  } else if (GST_VALUE_HOLDS_ARRAY (stock)) {
    g_assert_cmpuint (gst_value_array_get_size (ours), ==, gst_value_array_get_size (stock));
    for (guint i = 0; i < gst_value_array_get_size (stock); i++)
      assert_close (name, gst_value_array_get_value (ours, i), gst_value_array_get_value (stock, i),
          tolerance);
  } else if (G_VALUE_HOLDS_FLOAT (stock)) {
    const float found = g_value_get_float (ours);
    const float wanted = g_value_get_float (stock);
    if (!(fabsf (found - wanted) <= tolerance || (isnan (found) && isnan (wanted))))
      ck_abort_msg ("a %s is %g, not %g", name, found, wanted);
  } else if (g_value_get_uint64 (ours) != g_value_get_uint64 (stock)) {
    ck_abort_msg ("%s is %" G_GUINT64_FORMAT ", not %" G_GUINT64_FORMAT, name,
        g_value_get_uint64 (ours), g_value_get_uint64 (stock));
  }
}

static void
assert_same_fields (const GstStructure *ours, const GstStructure *stock, gboolean with_bands)
{
  g_assert_cmpstr (gst_structure_get_name (ours), ==, gst_structure_get_name (stock));
  g_assert_cmpint (gst_structure_n_fields (ours), ==, gst_structure_n_fields (stock));
  for (gint i = 0; i < gst_structure_n_fields (stock); i++) {
    const char *name = gst_structure_nth_field_name (stock, i);
    const GValue *value = gst_structure_get_value (stock, name);
    g_assert_cmpstr (gst_structure_nth_field_name (ours, i), ==, name);
    if (with_bands || G_VALUE_HOLDS_UINT64 (value))
      assert_close (name, gst_structure_get_value (ours, name), value,
          g_str_equal (name, "phase") ? PHASE_TOLERANCE : MAGNITUDE_TOLERANCE);
  }
}

/* Takes `buffer`. */
static void
push_and_compare (Pair *pair, GstBuffer *buffer, gboolean with_bands)
{
  g_autoptr (GstBuffer) original = gst_buffer_copy_deep (buffer);
  g_autoptr (GstBuffer) passed = gst_harness_push_and_pull (pair->harnesses[OURS], buffer);
  GstMapInfo map;
  g_assert_true (passed == buffer && gst_buffer_map (original, &map, GST_MAP_READ));
  g_assert_cmpint (gst_buffer_memcmp (passed, 0, map.data, map.size), ==, 0);
  gsize size = map.size / 3 * sizeof (gint32);
  gint32 *wide = pair->widens ? g_malloc (size) : NULL;
  if (wide)
    pair->audio.finfo->unpack_func (pair->audio.finfo, 0, wide, map.data, map.size / 3);
  gst_buffer_unmap (original, &map);
  if (wide)
    gst_buffer_replace_all_memory (
        original, gst_memory_new_wrapped (0, wide, size, 0, size, wide, g_free));
  gst_buffer_unref (gst_harness_push_and_pull (pair->harnesses[STOCK], gst_buffer_ref (original)));

  for (;; pair->messages++) {
    g_autoptr (GstMessage) ours = gst_bus_pop_filtered (pair->buses[OURS], GST_MESSAGE_ELEMENT);
    g_autoptr (GstMessage) stock = gst_bus_pop_filtered (pair->buses[STOCK], GST_MESSAGE_ELEMENT);
    if (!ours != !stock)
      ck_abort_msg ("only %s posted message %u", factories[ours ? OURS : STOCK], pair->messages);
    if (!ours)
      return;
    assert_same_fields (
        gst_message_get_structure (ours), gst_message_get_structure (stock), with_bands);
  }
}

/* In buffers of any size up to a third of `count`. */
static void
play (Pair *pair, guint count)
{
  for (guint left = count; left > 0;) {
    const guint size = g_rand_int_range (pair->random, 1, MIN (left, count / 3) + 1);
    push_and_compare (pair, new_audio (pair, size, 1), TRUE);
    left -= size;
  }
}

GST_START_TEST (test_same_properties_and_caps)
{
  g_autoptr (Pair) pair = pair_new ("");
  GstElement *ours = pair->harnesses[OURS]->element;
  GstElement *stock = pair->harnesses[STOCK]->element;
  guint counts[2];
  g_free (g_object_class_list_properties (G_OBJECT_GET_CLASS (ours), &counts[OURS]));
  g_autofree GParamSpec **wanted =
      g_object_class_list_properties (G_OBJECT_GET_CLASS (stock), &counts[STOCK]);
  fail_unless_equals_int (counts[OURS], counts[STOCK]);
  for (guint i = 0; i < counts[STOCK]; i++) {
    GParamSpec *found = g_object_class_find_property (G_OBJECT_GET_CLASS (ours), wanted[i]->name);
    fail_unless (found && found->value_type == wanted[i]->value_type, "%s", wanted[i]->name);
    if (found == wanted[i])
      continue;
    g_auto (GValue) value = G_VALUE_INIT;
    g_object_get_property (G_OBJECT (ours), found->name, &value);
    fail_unless (g_param_value_defaults (wanted[i], &value), "the default of %s", found->name);

    /* Both cut the extremes of a number down to the same limits. */
    for (guint end = 0; end < 3; end++) {
      g_auto (GValue) extreme = G_VALUE_INIT;
      g_auto (GValue) other = G_VALUE_INIT;
      g_value_set_int64 (g_value_init (&extreme, G_TYPE_INT64), (gint64[]){0, -1, G_MININT}[end]);
      g_value_transform (&extreme, &value);
      g_value_copy (&value, g_value_init (&other, found->value_type));
      g_param_value_validate (found, &value);
      g_param_value_validate (wanted[i], &other);
      fail_unless (g_param_values_cmp (found, &value, &other) == 0, "the range of %s", found->name);
    }
  }
  g_autoptr (GstCaps) our_caps = gst_pad_get_pad_template_caps (ours->sinkpads->data);
  g_autoptr (GstCaps) stock_caps = gst_pad_get_pad_template_caps (stock->sinkpads->data);
  fail_unless (gst_caps_is_equal (our_caps, stock_caps));
}
GST_END_TEST;

static const GstAudioFormat formats[] = {GST_AUDIO_FORMAT_S16, GST_AUDIO_FORMAT_S24,
    GST_AUDIO_FORMAT_S32, GST_AUDIO_FORMAT_F32, GST_AUDIO_FORMAT_F64};

GST_START_TEST (test_formats_and_channels)
{
  static const gint channels[] = {1, 2, 3, 300};
  for (guint i = 0; i < 2; i++) {
    g_autoptr (Pair) pair = pair_new (i ? "multi-channel=true" : "multi-channel=false");
    /* Without multi-channel, the stock element of GStreamer 1.22 misreads 24-bit audio. */
    pair->widens = i == 0 && formats[__i__] == GST_AUDIO_FORMAT_S24;
    set_properties (pair, "bands=17 interval=10000000 threshold=-90");
    for (guint c = 0; c < G_N_ELEMENTS (channels); c++) {
      set_audio (pair, formats[__i__], 11025, channels[c]);
      play (pair, 350);
    }
    fail_unless_equals_int (pair->messages, 12);
  }
}
GST_END_TEST;

static const struct {
  const char *properties;
  guint samples;
  guint messages;
} settings[] = {
    {"", 8000, 10},
    {"message-phase=true threshold=-120", 8000, 10},
    {"message-phase=true message-magnitude=false multi-channel=true bands=20", 4000, 5},
    {"message-magnitude=false", 2000, 2},
    {"post-messages=false", 2000, 0},
    {"threshold=0", 2000, 2},
    {"bands=2 threshold=-100", 2000, 2},
    {"bands=101", 4000, 5},                    /* an interval of just four windows */
    {"bands=101 interval=24937500", 4000, 20}, /* by turns a sample short of a window, and not */
    {"bands=1025 threshold=-90", 8000, 10},    /* an interval shorter than a window */
    {"bands=16385 interval=3000000000 threshold=-90", 50000, 2},
    {"bands=9 interval=20000000000", 170000, 1}, /* many batches in an interval */
    {"bands=5 interval=1050000", 2000, 238},     /* 8.4 samples */
    {"bands=5 interval=100000", 200, 113},       /* less than one */
    {"interval=18446744073709551615", 1000, 0},
};

GST_START_TEST (test_settings)
{
  g_autoptr (Pair) pair = pair_new (settings[__i__].properties);
  play (pair, settings[__i__].samples);
  fail_unless_equals_int (pair->messages, settings[__i__].messages);
}
GST_END_TEST;

/* On mono audio, because the stock element misreads other audio once multi-channel has changed. */
GST_START_TEST (test_changes_while_playing)
{
  static const char *const changes[] = {"bands=33", "bands=33", "threshold=-30",
      "interval=33333333", "multi-channel=true", "post-messages=false", "post-messages=true",
      "bands=20 message-phase=true", "message-phase=false", "message-magnitude=false"};
  g_autoptr (Pair) pair = pair_new ("");
  for (guint i = 0; i < G_N_ELEMENTS (changes); i++) {
    play (pair, 1100);
    set_properties (pair, changes[i]);
  }
  play (pair, 1100);
  fail_unless (pair->messages > 20);
}
GST_END_TEST;

GST_START_TEST (test_silence_and_nan)
{
  g_autoptr (Pair) pair =
      pair_new (__i__ ? "threshold=-1000 message-phase=true" : "threshold=-1000");
  push_and_compare (pair, new_audio (pair, 800, 0), TRUE);
  push_and_compare (pair, new_audio (pair, 800, NAN), TRUE);
  push_and_compare (pair, new_audio (pair, 800, 1e-6), TRUE);
  fail_unless_equals_int (pair->messages, 3);
}
GST_END_TEST;

GST_START_TEST (test_times_follow_buffers_and_segments)
{
  g_autoptr (Pair) pair = pair_new ("bands=9 interval=10050000");
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = 15 * GST_MSECOND;
  segment.time = 7 * GST_SECOND;
  segment.base = GST_SECOND;
  segment.rate = 2;
  pair->position = 200;
  for (guint i = 0; i < 2; i++)
    fail_unless (gst_harness_push_event (pair->harnesses[i], gst_event_new_segment (&segment)));
  for (guint i = 0; i < 300; i++) {
    GstBuffer *buffer = new_audio (pair, 20 * g_rand_int_range (pair->random, 1, 6), 1);
    GST_BUFFER_PTS (buffer) =
        i % 11 ? GST_BUFFER_PTS (buffer) + i / 5 * GST_SECOND : GST_CLOCK_TIME_NONE;
    if (i % 13 == 12)
      GST_BUFFER_FLAG_SET (buffer, GST_BUFFER_FLAG_DISCONT);
    push_and_compare (pair, buffer, FALSE);
  }
  fail_unless (pair->messages > 200);
}
GST_END_TEST;

/* Here the stock element is wrong: it adds the dropped part's sums to the next interval's. So it
 * is spared that part. */
GST_START_TEST (test_seek_drops_the_interval_that_has_begun)
{
  g_autoptr (Pair) pair = pair_new ("bands=9 interval=1000000000");
  gst_buffer_unref (gst_harness_push_and_pull (pair->harnesses[OURS], new_audio (pair, 7000, 1)));
  set_properties (pair, "threshold=-80");
  GstBuffer *after = new_audio (pair, 8000, 0.1);
  GST_BUFFER_FLAG_SET (after, GST_BUFFER_FLAG_DISCONT);
  push_and_compare (pair, after, TRUE);
  fail_unless_equals_int (pair->messages, 1);
}
GST_END_TEST;

GST_START_TEST (test_too_many_bands_are_refused)
{
  g_autoptr (Pair) pair = pair_new ("bands=1073741824");
  fail_unless_equals_int (
      gst_harness_push (pair->harnesses[OURS], new_audio (pair, 10, 1)), GST_FLOW_ERROR);
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (pair->buses[OURS], GST_MESSAGE_ERROR);
  g_autoptr (GError) error = NULL;
  gst_message_parse_error (message, &error, NULL);
  fail_unless (strstr (error->message, "Use 524289 or fewer"), "%s", error->message);
}
GST_END_TEST;

static Suite *
gpuspectrum_suite (void)
{
  spec_elements_register (NULL);
  Suite *suite = suite_create ("gpuspectrum");
  TCase *tcase = tcase_create ("beside-spectrum");
  tcase_set_timeout (tcase, 120);
  tcase_add_test (tcase, test_same_properties_and_caps);
  tcase_add_loop_test (tcase, test_formats_and_channels, 0, G_N_ELEMENTS (formats));
  tcase_add_loop_test (tcase, test_settings, 0, G_N_ELEMENTS (settings));
  tcase_add_test (tcase, test_changes_while_playing);
  tcase_add_loop_test (tcase, test_silence_and_nan, 0, 2);
  tcase_add_test (tcase, test_times_follow_buffers_and_segments);
  tcase_add_test (tcase, test_seek_drops_the_interval_that_has_begun);
  tcase_add_test (tcase, test_too_many_bands_are_refused);
  suite_add_tcase (suite, tcase);
  return suite;
}

SPEC_CHECK_MAIN (gpuspectrum)
