/* Telling a sound card's lost samples from lateness and drift, on made-up times of arrival.
 * tests/pipelines/test_live.py has a real server. */
#include "gst/elements/spectrogram/dropouts.h"
#include "tests/element/cases.h"

#define BLOCK (10 * GST_MSECOND)
#define TOLERANCE (40 * GST_MSECOND)
#define STALL_START (5 * GST_SECOND)

static const struct {
  gint seconds;
  gint drift_ppm;
  gint jitter_ms;
  gint chunk_ms;  /* the server hands over so much at a time */
  gint stall_ms;  /* for which the process stands still */
  gint room_ms;   /* in the server, which drops the rest of a stall */
  gint period_ms; /* from one stall to the next */
  guint gaps;
} cards[] = {
    {600, 2000, 100, 10, 0, 0, 0, 0},
    {600, -2000, 100, 10, 0, 0, 0, 0},
    {60, 100, 5, 500, 0, 0, 0, 0},
    {60, 100, 20, 10, 190, 200, 300, 0},
    {60, 100, 20, 10, 5000, 6000, 9000, 0},
    {20, 100, 20, 10, 3000, 200, 100000, 1},
    {20, 100, 2, 10, 210, 200, 100000, 1},
    {20, 100, 2, 100, 3000, 1200, 100000, 1},
    {10, 100, 2, 10, 500, 200, 1000, 5},
};

/* Each buffer's offset is the real time at which it was recorded. */
typedef struct {
  guint gaps;
  guint64 kept;
  GstClockTime lost;
  GstClockTime last_recorded;
} Findings;

static void
check_output (SpecDropoutWatch *watch, gboolean must_decide, Findings *found)
{
  GstClockTime lost;
  for (GstBuffer *buffer; (buffer = spec_dropout_watch_pop (watch, TOLERANCE, must_decide, &lost));
       gst_buffer_unref (buffer)) {
    const GstClockTime recorded = GST_BUFFER_OFFSET (buffer);
    const gboolean follows = found->kept == 0 || recorded - found->last_recorded < 3 * BLOCK / 2;
    g_assert_cmpint (follows, ==, lost == 0);
    found->gaps += lost > 0;
    found->lost += lost;
    found->kept++;
    found->last_recorded = recorded;
    if (lost)
      g_assert_cmpint (
          ABS (GST_CLOCK_DIFF (GST_BUFFER_PTS (buffer) + found->lost, recorded)), <, TOLERANCE);
  }
}

GST_START_TEST (test_only_lost_samples_make_a_gap)
{
  const GstClockTime stall = cards[__i__].stall_ms * GST_MSECOND;
  const GstClockTime period = cards[__i__].period_ms * GST_MSECOND;
  const GstClockTime room = cards[__i__].room_ms * GST_MSECOND;
  const GstClockTime end = cards[__i__].seconds * GST_SECOND;
  const GstClockTime chunk = cards[__i__].chunk_ms * GST_MSECOND;
  g_autoptr (GRand) random = g_rand_new_with_seed (__i__);
  SpecDropoutWatch watch = {.capacity = room ? room : GST_SECOND};
  Findings found = {0};
  guint64 delivered = 0;
  GstClockTime now = 0;
  for (GstClockTime recorded = 0; recorded < end;
       recorded += BLOCK + (gint64) BLOCK * cards[__i__].drift_ppm / 1000000) {
    const GstClockTime into_stall =
        period && recorded >= STALL_START ? (recorded - STALL_START) % period : stall;
    if (into_stall < stall && into_stall >= room)
      continue;
    const GstClockTime ready = into_stall < stall ? recorded - into_stall + stall : recorded;
    const GstClockTime jitter = g_rand_int_range (random, 0, cards[__i__].jitter_ms) * GST_MSECOND;
    now = MAX (now, (ready / chunk + 1) * chunk + (delivered % 20 < 10 ? 0 : jitter));

    GstBuffer *buffer = gst_buffer_new ();
    GST_BUFFER_PTS (buffer) = delivered++ * BLOCK;
    GST_BUFFER_DURATION (buffer) = BLOCK;
    GST_BUFFER_OFFSET (buffer) = recorded;
    spec_dropout_watch_add (&watch, buffer, now);
    check_output (&watch, FALSE, &found);
  }
  check_output (&watch, TRUE, &found);
  fail_unless_equals_int (found.gaps, cards[__i__].gaps);

  /* A gap costs only its burst, and a margin. */
  const guint64 burst = (room + chunk + 2 * TOLERANCE) / BLOCK;
  fail_unless (delivered - found.kept <= found.gaps * burst);
}
GST_END_TEST

void
add_dropout_tests (TCase *tcase)
{
  ADD_TABLE_TEST (tcase, test_only_lost_samples_make_a_gap, cards);
}
