/* Metas on their way through gpuspectrogram and spectrogramclip. */
#include <gst/audio/audio.h>

#include "gst/lib/gpuspectrogram.h"
#include "tests/element/cases.h"

#define NOTE "TestNoteMeta"
#define BLOCK (10 * GST_MSECOND)
#define NTP_NOON ((G_GUINT64_CONSTANT (1714564800) + 2208988800) * GST_SECOND)

static GstBuffer *
new_block (GstCaps *ntp, guint number, GstClockTime pts)
{
  if (!gst_meta_get_info (NOTE))
    gst_meta_register_custom (NOTE, (const char *[]){NULL}, NULL, NULL, NULL);
  GstBuffer *buffer = gst_buffer_new_allocate (NULL, 160, NULL);
  gst_buffer_memset (buffer, 0, 1, 160);
  GST_BUFFER_PTS (buffer) = pts;
  gst_structure_set (gst_custom_meta_get_structure (gst_buffer_add_custom_meta (buffer, NOTE)),
      "number", G_TYPE_UINT, number, "pts", G_TYPE_UINT64, pts, NULL);
  gst_buffer_add_reference_timestamp_meta (buffer, ntp, NTP_NOON + pts, BLOCK);
  gst_buffer_add_audio_clipping_meta (buffer, GST_FORMAT_DEFAULT, 0, 0);
  return buffer;
}

static const char *const analyses[] = {
    "batch-frames=1",
    "batch-frames=7 padding=reflect",
    "average=5",
    "average-time=100000000",
    "batch-frames=1 ! spectrogramclip frames=10",
};

/* Two segments of 40 blocks, whose timestamps each start at 0. */
GST_START_TEST (test_each_meta_comes_once_with_its_audio)
{
  g_autofree char *text = g_strdup_printf ("gpuspectrogram backend=%s fft-size=320 hop-size=160 %s",
      spec_rig_backend (), analyses[__i__]);
  GstHarness *harness = gst_harness_new_parse (text);
  g_autoptr (GstCaps) ntp = gst_caps_from_string ("timestamp/x-ntp");
  gst_harness_set_live (harness, FALSE);
  gst_harness_set_src_caps_str (
      harness, "audio/x-raw,format=S8,rate=16000,channels=1,layout=interleaved");
  for (guint i = 0; i < 80; i++) {
    GstSegment segment;
    gst_segment_init (&segment, GST_FORMAT_TIME);
    segment.base = 40 * BLOCK;
    if (i == 40)
      gst_harness_push_event (harness, gst_event_new_segment (&segment));
    assert_equals_int (gst_harness_push (harness, new_block (ntp, i, i % 40 * BLOCK)), GST_FLOW_OK);
  }
  gst_harness_push_event (harness, gst_event_new_eos ());

  /* The last block of a run lies after the last clip's last timestamp. */
  for (guint next = 0; next < 79;) {
    g_autoptr (GstBuffer) output = gst_harness_pull (harness);
    const GstClockTime start = GST_BUFFER_PTS (output), end = start + GST_BUFFER_DURATION (output);
    const guint before = next;
    gpointer state = NULL;
    for (GstMeta *meta; (meta = gst_buffer_iterate_meta (output, &state));) {
      fail_if (meta->info->api == GST_AUDIO_CLIPPING_META_API_TYPE);
      if (meta->info != gst_meta_get_info (NOTE))
        continue;
      guint number;
      GstClockTime pts;
      gst_structure_get (gst_custom_meta_get_structure ((GstCustomMeta *) meta), "number",
          G_TYPE_UINT, &number, "pts", G_TYPE_UINT64, &pts, NULL);
      assert_equals_int (number, next++);
      fail_unless (pts >= start && pts <= end, "block %u came with other audio", number);
    }
    if (next > before) {
      assert_equals_uint64 (
          gst_buffer_get_reference_timestamp_meta (output, ntp)->timestamp, NTP_NOON + start);
      assert_equals_int (gst_buffer_get_n_meta (output, GST_REFERENCE_TIMESTAMP_META_API_TYPE), 2);
    }
  }
  gst_harness_teardown (harness);
}
GST_END_TEST

GST_START_TEST (test_a_long_average_keeps_a_bounded_number)
{
  g_autoptr (SpecRig) rig = spec_rig_new ("fft-size=2 hop-size=4000 average=0",
      &(SpecInput){SPEC_FORMAT_S8, .channels = 1, .rate = 16000});
  g_autoptr (GstCaps) ntp = gst_caps_from_string ("timestamp/x-ntp");
  for (guint i = 0; i < 5000; i++)
    spec_rig_push (rig, new_block (ntp, i, i * BLOCK));
  spec_rig_finish (rig);
  g_autoptr (GstBuffer) output = spec_rig_pull (rig);
  assert_equals_int (gst_buffer_get_n_meta (output, gst_meta_get_info (NOTE)->api), 4096);
}
GST_END_TEST

void
add_meta_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_each_meta_comes_once_with_its_audio, analyses);
  tcase_add_test (tcase, test_a_long_average_keeps_a_bounded_number);
}
