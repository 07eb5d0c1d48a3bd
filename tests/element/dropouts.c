/* Telling a sound card's lost samples from lateness and drift, on made-up times of arrival.
 * tests/pipelines/test_live.py has a real server. */
#include "gst/elements/spectrogram/dropouts.h"
#include "tests/element/cases.h"

#define BLOCK (10 * GST_MSECOND)
#define TOLERANCE (40 * GST_MSECOND)
#define STALL_START (5 * GST_SECOND)

typedef enum {
  REFUSES_NEW, /* a full server keeps the start of a stall */
  SKIPS_OLD,   /* it keeps the end */
  RESTAMPS,    /* as the first, and the timestamps then jump to the present */
} Manner;

static const struct {
  gint ms;
  gint drift_ppm;
  gint jitter_ms;
  gint chunk_ms;  /* the server hands over so much at a time */
  gint stall_ms;  /* for which the process stands still */
  gint room_ms;   /* in the server, which drops the rest of a stall */
  gint period_ms; /* from one stall to the next */
  guint gaps;
  gint socket_ms; /* what leaves the server before it starts to fill */
  Manner manner;
  gboolean ends_early;
} cards[] = {
    {600000, 2000, 100, 10, 0, 0, 0, 0, 0, REFUSES_NEW, FALSE},
    {600000, -2000, 100, 10, 0, 0, 0, 0, 0, REFUSES_NEW, FALSE},
    {60000, 100, 5, 500, 0, 0, 0, 0, 0, REFUSES_NEW, FALSE},
    {60000, 100, 20, 10, 190, 200, 300, 0, 0, REFUSES_NEW, FALSE},
    {60000, 100, 20, 10, 5000, 6000, 9000, 0, 0, REFUSES_NEW, FALSE},
    {20000, 100, 20, 10, 3000, 200, 100000, 1, 0, REFUSES_NEW, FALSE},
    {20000, 100, 2, 10, 210, 200, 100000, 1, 0, REFUSES_NEW, FALSE},
    {20000, 100, 2, 100, 3000, 1200, 100000, 1, 0, REFUSES_NEW, FALSE},
    {10000, 100, 2, 10, 500, 200, 1000, 5, 0, REFUSES_NEW, FALSE},
    {20000, 100, 2, 10, 3000, 200, 100000, 1, 200, REFUSES_NEW, FALSE},
    {20000, 100, 2, 10, 3000, 200, 100000, 1, 70, SKIPS_OLD, FALSE},
    {20000, 100, 2, 10, 3000, 200, 100000, 1, 200, SKIPS_OLD, FALSE},
    {20000, 100, 2, 10, 3000, 200, 5000, 3, 200, RESTAMPS, FALSE},
    {20000, 100, 2, 10, 300, 200, 100000, 1, 200, RESTAMPS, FALSE},
    /* The card is slow, and is restamped without any stall. */
    {600000, 2000, 2, 10, 0, 200, 0, 0, 0, RESTAMPS, FALSE},
    /* The stream ends soon after a stall, or inside its burst. */
    {8100, 100, 2, 10, 3000, 200, 100000, 0, 200, REFUSES_NEW, TRUE},
    {8100, 100, 2, 10, 3000, 200, 100000, 0, 0, RESTAMPS, TRUE},
    {7900, 100, 2, 10, 3000, 200, 100000, 0, 0, SKIPS_OLD, TRUE},
    {8600, 100, 2, 10, 3000, 200, 100000, 1, 200, REFUSES_NEW, FALSE},
    {5050, 100, 2, 10, 140, 200, 100000, 0, 0, REFUSES_NEW, FALSE},
};

/* Each buffer's offset is the real time at which it was recorded. */
typedef struct {
  guint gaps;
  guint64 kept;
  GstClockTimeDiff shift;
  GstClockTime last_recorded;
  GstClockTime missing_end;
  GstClockTime doubt;
} Findings;

static void
assert_near (GstClockTime found, GstClockTime truth)
{
  g_assert_cmpint (ABS (GST_CLOCK_DIFF (found, truth)), <, TOLERANCE);
}

static void
check_output (SpecDropoutWatch *watch, gboolean must_decide, Findings *found)
{
  SpecGap gap;
  for (GstBuffer *buffer; (buffer = spec_dropout_watch_pop (watch, TOLERANCE, must_decide, &gap));
       gst_buffer_unref (buffer)) {
    const GstClockTime recorded = GST_BUFFER_OFFSET (buffer);
    const gboolean follows = found->kept == 0 || recorded - found->last_recorded < 3 * BLOCK / 2;
    g_assert_cmpint (follows, ==, gap.length == 0);
    found->shift += gap.shift;
    found->doubt += gap.doubt;
    if (gap.length) {
      found->gaps++;
      assert_near (GST_BUFFER_PTS (buffer) + found->shift, recorded);
      assert_near (found->last_recorded + BLOCK + gap.length, recorded);
    }
    /* Over a second, the least delay has shown itself. */
    if (recorded > GST_SECOND && !found->doubt)
      assert_near (spec_dropout_watch_get_recording_time (watch), recorded);
    found->kept++;
    found->last_recorded = recorded;
  }
  found->missing_end += gap.length;
}

GST_START_TEST (test_only_lost_samples_make_a_gap)
{
  const GstClockTime stall = cards[__i__].stall_ms * GST_MSECOND;
  const GstClockTime period = cards[__i__].period_ms * GST_MSECOND;
  const GstClockTime room = cards[__i__].room_ms * GST_MSECOND;
  const GstClockTime socket = cards[__i__].socket_ms * GST_MSECOND;
  const GstClockTime end = cards[__i__].ms * GST_MSECOND;
  const GstClockTime chunk = cards[__i__].chunk_ms * GST_MSECOND;
  const Manner manner = cards[__i__].manner;
  const GstClockTime loss_start = manner == SKIPS_OLD ? socket : socket + room;
  const GstClockTime loss_end = manner == SKIPS_OLD ? stall - room : stall;
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  SpecDropoutWatch watch = {.card = {room ? room : GST_SECOND, manner == RESTAMPS}};
  Findings found = {0};
  guint64 delivered = 0;
  GstClockTime now = 0, stamp = 0;
  for (GstClockTime recorded = 0; recorded < end;
       recorded += BLOCK + (gint64) BLOCK * cards[__i__].drift_ppm / 1000000) {
    const GstClockTime into_stall =
        period && recorded >= STALL_START ? (recorded - STALL_START) % period : stall;
    if (into_stall >= loss_start && into_stall < loss_end)
      continue;
    const GstClockTime ready = into_stall < stall ? recorded - into_stall + stall : recorded;
    const GstClockTime jitter = g_rand_int_range (random, 0, cards[__i__].jitter_ms) * GST_MSECOND;
    now = MAX (now, (ready / chunk + 1) * chunk + (delivered % 20 < 10 ? 0 : jitter));
    if (manner == RESTAMPS && now > stamp + room)
      stamp = now;

    GstBuffer *buffer = gst_buffer_new ();
    GST_BUFFER_PTS (buffer) = stamp;
    GST_BUFFER_DURATION (buffer) = BLOCK;
    GST_BUFFER_OFFSET (buffer) = recorded;
    stamp += BLOCK;
    delivered++;
    spec_dropout_watch_add (&watch, buffer, now);
    check_output (&watch, FALSE, &found);
  }
  check_output (&watch, TRUE, &found);
  fail_unless_equals_int (found.gaps, cards[__i__].gaps);

  fail_unless_equals_int (found.missing_end > 0, cards[__i__].ends_early);
  if (cards[__i__].ends_early)
    assert_near (found.last_recorded + found.missing_end, now);

  const gboolean ends_late = now > found.last_recorded + chunk + 2 * TOLERANCE;
  fail_unless (!ends_late || found.missing_end > 0 || found.doubt > 0);
  fail_unless (found.doubt == 0 || now > found.last_recorded + TOLERANCE);

  fail_unless_equals_uint64 (spec_dropout_watch_find_silence (&watch, now + GST_SECOND), 0);
  fail_unless_equals_uint64 (
      spec_dropout_watch_find_silence (&watch, now + 10 * GST_SECOND), 10 * GST_SECOND);

  /* A gap costs only what was in the server, and a margin. Restamped audio is all dropped. */
  const GstClockTime doubtful = room + (manner == RESTAMPS ? socket : 0);
  const GstClockTime cost = doubtful + chunk + 2 * TOLERANCE;
  const GstClockTime cut = cards[__i__].ends_early ? cost + 100 * GST_MSECOND : 0;
  fail_unless ((delivered - found.kept) * BLOCK <= found.gaps * cost + cut);
}
GST_END_TEST

void
add_dropout_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_only_lost_samples_make_a_gap, cards);
}
