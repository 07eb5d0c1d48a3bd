/* Formats, layouts, and buffers that are awkward or wrong. */
#include <gst/audio/audio.h>

#include "tests/element/cases.h"

static const SpecInput planar_stereo = {
    .format = SPEC_FORMAT_S16, .planar = TRUE, .channels = 2, .rate = 48000};

GST_START_TEST (test_each_format)
{
  for (guint variant = 0; variant < 4; variant++) {
    const SpecInput input = {__i__, variant & 1, variant >> 1, .channels = 2, .rate = 44100};
    g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=256 batch-frames=5", &input);
    const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1500, 0.9, 1), 0);
    spec_rig_check (rig, &run, 0);
  }
}
GST_END_TEST

static const guint channel_counts[] = {3, 64, 256};

GST_START_TEST (test_each_tone_stays_in_its_channel)
{
  for (gboolean planar = FALSE; planar <= TRUE; planar++) {
    const SpecInput input = {SPEC_FORMAT_F32, FALSE, planar, channel_counts[__i__], .rate = 48000};
    g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=128 hop-size=100", &input);
    const SpecRigRun run = spec_rig_run (rig, spec_signal_tone (330, 0.5, 0.0017), 0);
    spec_rig_check (rig, &run, 170);
  }
}
GST_END_TEST

static gdouble
silent_in_the_middle (const SpecSignal *signal, gint64 position, guint channel)
{
  return position / 1000 == 1 ? 0 : (position * 37 % 101 - 50) / 64.0;
}

static const SpecFormat silent_formats[] = {SPEC_FORMAT_U8, SPEC_FORMAT_U16, SPEC_FORMAT_F32};

GST_START_TEST (test_gap_buffer_is_silence_whatever_its_bytes)
{
  const SpecInput input = {.format = silent_formats[__i__], .channels = 2, .rate = 8000};
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=256", &input);
  const SpecRigRun run =
      spec_rig_run (rig, (SpecSignal){.at = silent_in_the_middle, .length = 3000}, 0);
  GstBuffer *gap = spec_run_buffer (&run, 1000, 1000);
  gst_buffer_memset (gap, 0, 0xff, gst_buffer_get_size (gap));
  GST_BUFFER_FLAG_SET (gap, GST_BUFFER_FLAG_GAP);

  spec_rig_push (rig, spec_run_buffer (&run, 0, 1000));
  spec_rig_push (rig, gap);
  spec_rig_push (rig, spec_run_buffer (&run, 2000, 1000));
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

static GstBuffer *
move_to_odd_address (GstBuffer *buffer)
{
  const gsize size = gst_buffer_get_size (buffer);
  guint8 *bytes = g_malloc (size + 1);
  gst_buffer_extract (buffer, 0, bytes + 1, size);
  gst_buffer_replace_all_memory (
      buffer, gst_memory_new_wrapped (0, bytes, size + 1, 1, size, bytes, g_free));
  return buffer;
}

static const SpecFormat odd_formats[] = {SPEC_FORMAT_S24, SPEC_FORMAT_F64};

GST_START_TEST (test_odd_addresses)
{
  /* The first buffer would be large enough to be read in place. */
  const SpecInput input = {.format = odd_formats[__i__], .channels = 3, .rate = 44100};
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=401 hop-size=4410", &input);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (130000, 0.5, 1), 0);
  spec_rig_push (rig, move_to_odd_address (spec_run_buffer (&run, 0, 120001)));
  spec_rig_push (rig, move_to_odd_address (spec_run_buffer (&run, 120001, 9999)));
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

GST_START_TEST (test_buffer_that_ends_inside_a_sample)
{
  const SpecInput input = {.format = SPEC_FORMAT_S24, .channels = 3, .rate = 44100};
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=401 hop-size=441", &input);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (2000, 0.5, 1), 0);
  GstBuffer *buffer = spec_run_buffer (&run, 0, 2001);
  gst_buffer_resize (buffer, 0, 2000 * 9 + 4);

  assert_equals_int (gst_harness_push (rig->harness, buffer), GST_FLOW_ERROR);
  assert_equals_int (gst_harness_push (rig->harness, gst_buffer_new ()), GST_FLOW_ERROR);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "18004 bytes ends inside a sample");
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

/* 1000 samples of stereo, with their planes at `offsets` among other bytes. */
static GstBuffer *
scatter_planes (const SpecRigRun *run, gint64 first, const gsize *offsets)
{
  g_autoptr (GstBuffer) packed = spec_run_buffer (run, first, 1000);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 6000, NULL);
  gst_buffer_memset (buffer, 0, 0x55, 6000);
  for (gsize channel = 0; channel < 2; channel++) {
    guint8 plane[2000];
    gst_buffer_extract (packed, channel * sizeof plane, plane, sizeof plane);
    gst_buffer_fill (buffer, offsets[channel], plane, sizeof plane);
  }

  GstAudioInfo info;
  gst_audio_info_set_format (&info, GST_AUDIO_FORMAT_S16LE, 48000, 2, NULL);
  info.layout = GST_AUDIO_LAYOUT_NON_INTERLEAVED;
  gst_buffer_add_audio_meta (buffer, &info, 1000, (gsize *) offsets);
  return buffer;
}

GST_START_TEST (test_planes_lie_where_the_meta_says)
{
  static const gsize offsets[][2] = {{0, 2000}, {10, 3000}, {4000, 1}};
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=256", &planar_stereo);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (3000, 0.5, 1), 0);
  for (guint i = 0; i < G_N_ELEMENTS (offsets); i++)
    spec_rig_push (rig, scatter_planes (&run, i * 1000, offsets[i]));
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

static const gsize cut_sizes[] = {3999, 4999};

GST_START_TEST (test_meta_that_points_outside_its_buffer)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &planar_stereo);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (1000, 0.5, 1), 0);
  GstBuffer *buffer = scatter_planes (&run, 0, (gsize[]){0, 3000});
  gst_buffer_resize (buffer, 0, cut_sizes[__i__]);
  assert_equals_int (gst_harness_push (rig->harness, buffer), GST_FLOW_ERROR);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "GstAudioMeta");
}
GST_END_TEST

GST_START_TEST (test_buffer_of_several_memories)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", &SPEC_RIG_MONO);
  const SpecRigRun run = spec_rig_run (rig, spec_signal_noise (3000, 0.5, 1), 0);
  spec_rig_push (
      rig, gst_buffer_append (spec_run_buffer (&run, 0, 1001), spec_run_buffer (&run, 1001, 1999)));
  spec_rig_finish (rig);
  spec_rig_expect_run (rig, &run);
}
GST_END_TEST

GST_START_TEST (test_eos_without_caps)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", NULL);
  spec_rig_finish (rig);
  spec_rig_expect_event (rig, GST_EVENT_EOS);
}
GST_END_TEST

GST_START_TEST (test_audio_without_caps)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("", NULL);
  GstSegment segment;
  gst_segment_init (&segment, GST_FORMAT_BYTES);
  spec_rig_send (rig, gst_event_new_segment (&segment));
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 64, NULL);
  assert_equals_int (gst_harness_push (rig->harness, buffer), GST_FLOW_ERROR);
  spec_rig_expect_message (rig, GST_MESSAGE_ERROR, "before its caps");
}
GST_END_TEST

void
add_input_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_each_format, SPEC_FORMAT_U8, SPEC_FORMAT_F64 + 1);
  tcase_add_loop_test (tcase, test_each_format, SPEC_FORMAT_U16, SPEC_FORMAT_U16 + 1);
  ADD_TABLE_TEST (tcase, test_each_tone_stays_in_its_channel, channel_counts);
  ADD_TABLE_TEST (tcase, test_gap_buffer_is_silence_whatever_its_bytes, silent_formats);
  ADD_TABLE_TEST (tcase, test_odd_addresses, odd_formats);
  tcase_add_test (tcase, test_buffer_that_ends_inside_a_sample);
  tcase_add_test (tcase, test_planes_lie_where_the_meta_says);
  ADD_TABLE_TEST (tcase, test_meta_that_points_outside_its_buffer, cut_sizes);
  tcase_add_test (tcase, test_buffer_of_several_memories);
  tcase_add_test (tcase, test_eos_without_caps);
  tcase_add_test (tcase, test_audio_without_caps);
}
