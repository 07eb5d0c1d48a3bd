#include "tests/robustness/checker.h"

#include "tests/robustness/cases.h"
#include "tests/robustness/injector.h"
#include "tests/support/compare.h"
#include "tests/support/settings.h"

/* Reference-counted. */
typedef struct {
  SpecRigRun run;
  SpecReference *reference;
  SpecReferenceShape shape;
  gsize row_bytes;
  gint64 rows_seen;
  gint64 stride; /* between the rows that are compared */
} Expected;

typedef struct {
  Expected *expected;
  GstBuffer *buffer;
  gint64 first_row;
  gint64 rows;
} Arrival;

static void
clear_expected (gpointer data)
{
  spec_reference_free (((Expected *) data)->reference);
}

static void
release_expected (gpointer expected)
{
  g_rc_box_release_full (expected, clear_expected);
}

void
spec_checker_expect (SpecChecker *checker, const SpecRigRun *run)
{
  Expected *expected = g_rc_box_new0 (Expected);
  expected->run = *run;
  expected->reference = spec_reference_new (&run->settings, &run->input, &run->signal);
  expected->shape = spec_reference_shape (expected->reference);
  expected->row_bytes = sizeof (float) * expected->shape.channels * expected->shape.values;
  /* Odd, so as to fall on any place in a batch. */
  expected->stride = checker->sampled_rows ? expected->shape.rows / checker->sampled_rows | 1 : 1;

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&checker->lock);
  if (expected->shape.rows > 0)
    g_queue_push_tail (&checker->runs, expected);
  else
    release_expected (expected);
}

static gboolean
check_values (const Arrival *arrival, GError **error)
{
  const Expected *expected = arrival->expected;
  GstMapInfo map;
  spec_injector_spare_thread (TRUE);
  const gboolean is_mapped = gst_buffer_map (arrival->buffer, &map, GST_MAP_READ);
  spec_injector_spare_thread (FALSE);
  if (!is_mapped)
    return spec_test_fail (error, "a buffer cannot be mapped");

  gboolean is_right = TRUE;
  for (gint64 i = 0, row = arrival->first_row; is_right && i < arrival->rows; i++, row++)
    if (row % expected->stride == 0 || row == expected->shape.rows - 1)
      is_right = spec_reference_check (
          expected->reference, row, 1, (const float *) (map.data + i * expected->row_bytes), error);
  gst_buffer_unmap (arrival->buffer, &map);
  return is_right;
}

static void
lose_track (SpecChecker *checker, const Expected *expected, const GError *error)
{
  const SpecRigRun *run = &expected->run;
  g_autofree char *settings = spec_settings_to_string (&run->settings);
  spec_expect (checker->is_lost, "%s, on %" G_GINT64_FORMAT " samples of %u x %s: %s", settings,
      run->signal.length, run->input.channels, spec_input_format_name (&run->input),
      error->message);
  checker->is_lost = TRUE;
}

static void
finish_arrival (SpecChecker *checker, Arrival *arrival)
{
  g_autoptr (GError) error = NULL;
  if (!check_values (arrival, &error))
    lose_track (checker, arrival->expected, error);
  gst_buffer_unref (arrival->buffer);
  release_expected (arrival->expected);
  g_free (arrival);
}

void
spec_checker_take (SpecChecker *checker, GstBuffer *buffer)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&checker->lock);
  g_autoptr (GError) error = NULL;
  Expected *expected = g_queue_peek_head (&checker->runs);
  if (checker->is_lost || !spec_expect (expected != NULL, "a buffer came after the last frame"))
    return;
  if (!spec_run_check_buffer (
          &expected->run, &expected->shape, buffer, expected->rows_seen, checker->offset, &error)) {
    lose_track (checker, expected, error);
    return;
  }

  Arrival *arrival = g_new (Arrival, 1);
  *arrival = (Arrival){g_rc_box_acquire (expected), gst_buffer_ref (buffer), expected->rows_seen,
      gst_buffer_get_size (buffer) / expected->row_bytes};
  checker->offset += arrival->rows;
  expected->rows_seen += arrival->rows;
  if (expected->rows_seen == expected->shape.rows)
    release_expected (g_queue_pop_head (&checker->runs));

  if (checker->keeps_all)
    g_queue_push_tail (&checker->kept, arrival);
  else
    finish_arrival (checker, arrival);
}

void
spec_checker_expect_complete (SpecChecker *checker)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&checker->lock);
  const Expected *expected = g_queue_peek_head (&checker->runs);
  if (expected && !checker->is_lost)
    spec_expect (FALSE, "only %" G_GINT64_FORMAT " of a run's %" G_GINT64_FORMAT " rows came",
        expected->rows_seen, expected->shape.rows);
}

void
spec_checker_restart (SpecChecker *checker)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&checker->lock);
  g_queue_clear_full (&checker->runs, release_expected);
  checker->offset = 0;
  checker->is_lost = FALSE;
}

void
spec_checker_clear (SpecChecker *checker)
{
  spec_checker_restart (checker);
  while (!g_queue_is_empty (&checker->kept))
    finish_arrival (checker, g_queue_pop_head (&checker->kept));
}
