/* The writer of results, as the callers without GStreamer use it. */
#include "io/result.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <gst/check/check.h>
#include <math.h>

#include "engine/plan/choices.h"
#include "tests/sink/files.h"
#include "tests/support/suite.h"

#define FRAME_FLOATS 6

static const float values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static gboolean has_no_locks;

/* The linker sends the writer's calls of fcntl () here. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __real_fcntl64 (int fd, int command, ...);
int __wrap_fcntl64 (int fd, int command, void *argument);

int
__wrap_fcntl64 (int fd, int command, void *argument)
{
  if (!has_no_locks || command == F_DUPFD_CLOEXEC)
    return __real_fcntl64 (fd, command, argument);
  errno = ENOLCK;
  return -1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* Frames of two channels and three bins, 10 ms apart. */
static SpecContents *
new_contents (const SpecClipFormat *clip)
{
  g_auto (SpecChoices) choices = {0};
  SpecSettings settings;
  fail_unless (spec_choices_parse (&choices, "fft-size=4 hop-size=160", NULL));
  spec_choices_resolve (&choices, &settings);
  g_autoptr (SpecPlan) plan = spec_plan_new (
      &settings, &(SpecInput){.format = SPEC_FORMAT_F32, .channels = 2, .rate = 16000}, NULL);
  return spec_contents_new_for_plan (plan, clip);
}

static SpecResult *
open_result (gboolean whole, GError **error)
{
  return whole ? spec_result_open_whole ("x.npy", SPEC_FILE_FORMAT_NPY, error)
               : spec_result_open_growing ("x.npy", SPEC_FILE_FORMAT_NPY, error);
}

static void
write_frames (SpecResult *result, gsize count)
{
  g_autoptr (SpecContents) contents = new_contents (NULL);
  fail_unless (spec_result_set_contents (result, contents, NULL));
  fail_unless (spec_result_write (result, &(SpecRows){.values = values, .count = count}, NULL));
}

static void
write_result (gboolean whole, gsize frames)
{
  g_autoptr (SpecResult) result = open_result (whole, NULL);
  fail_unless (result != NULL);
  write_frames (result, frames);
  fail_unless (spec_result_finish (result, NULL, NULL));
}

GST_START_TEST (all_three_ways_give_the_same_json)
{
  g_autoptr (SpecContents) contents = new_contents (&(SpecClipFormat){.frames = 2, .step = 1});
  g_autofree char *expected = NULL;
  for (guint way = 0; way < 3; way++) {
    g_autoptr (SpecResult) result =
        way < 2 ? open_result (way, NULL) : spec_result_new_in_memory ();
    fail_unless (spec_result_set_contents (result, contents, NULL));
    for (guint i = 0; i < 400; i++) {
      const SpecRowTimes times = spec_row_times_advance (
          (SpecRowTimes){0, 0, SPEC_UNKNOWN_TIME, SPEC_UNKNOWN_TIME}, contents->frames.period, i);
      const guint real_frames = i % 4 == 3 ? 1 : 2;
      const SpecRows clip = {
          values, 1, i % 4 == 0, times, real_frames, .audio_frames = real_frames};
      fail_unless (spec_result_write (result, &clip, NULL));
    }
    fail_unless (spec_result_finish (result, "It is cut short.", NULL));
    g_autoptr (json_object) about = way < 2 ? json_object_from_file ("x.json")
                                            : json_tokener_parse (spec_result_get_json (result));
    if (!expected)
      expected = g_strdup (spec_json_to_line (about));
    fail_unless_equals_string (spec_json_to_line (about), expected);
  }
  expect_json ("x.json", "$.runs[99]",
      "[{\"first_clip\":396,\"start_time\":3.96,\"start_time_ns\":3960000000,"
      "\"last_clip_frames\":1,\"audio_frames\":4}]");
}
GST_END_TEST

GST_START_TEST (a_result_that_is_given_up_changes_nothing)
{
  for (guint trial = 0; trial < 4; trial++) {
    const gboolean whole = trial % 2;
    if (trial == 2)
      write_result (whole, 2);
    SpecResult *result = open_result (whole, NULL);
    write_frames (result, whole ? 1 : 0);
    spec_result_close (result);
    if (trial < 2) {
      fail_if (
          g_file_test ("x.npy", G_FILE_TEST_EXISTS) || g_file_test ("x.json", G_FILE_TEST_EXISTS));
    } else {
      expect_array ("x.npy", "(2, 2, 3)", 2 * FRAME_FLOATS);
      expect_json ("x.json", "$.complete", "[true]");
    }
  }
}
GST_END_TEST

GST_START_TEST (a_second_writer_in_one_process_is_refused)
{
  for (guint trial = 0; trial < 4; trial++) {
    g_autoptr (SpecResult) first = open_result (trial / 2, NULL);
    for (gsize frames = 0; frames <= 2; frames += 2) {
      g_autoptr (GError) error = NULL;
      write_frames (first, frames);
      fail_if (open_result (trial % 2, &error));
      g_assert_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_BUSY);
    }
    fail_unless (spec_result_finish (first, NULL, NULL));
    expect_array ("x.npy", "(2, 2, 3)", 2 * FRAME_FLOATS);
    expect_json ("x.json", "$.complete", "[true]");
  }
}
GST_END_TEST

static gpointer
write_often (gpointer writers)
{
  for (guint round = 0; round < 300; round++) {
    g_autoptr (GError) error = NULL;
    g_autoptr (SpecResult) result = open_result (round % 2, &error);
    if (!result) {
      g_assert_error (error, SPEC_OUTPUT_ERROR, SPEC_OUTPUT_ERROR_BUSY);
      continue;
    }
    g_assert_cmpint (g_atomic_int_add ((gint *) writers, 1), ==, 0);
    write_frames (result, 2);
    g_assert_true (spec_result_finish (result, NULL, NULL));
    g_atomic_int_add ((gint *) writers, -1);
  }
  return NULL;
}

GST_START_TEST (racing_writers_never_overlap)
{
  gint writers = 0;
  GThread *threads[4];
  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    threads[i] = g_thread_new ("writer", write_often, &writers);
  for (guint i = 0; i < G_N_ELEMENTS (threads); i++)
    g_thread_join (threads[i]);
  expect_array ("x.npy", "(2, 2, 3)", 2 * FRAME_FLOATS);
}
GST_END_TEST

GST_START_TEST (a_file_system_without_locks_is_no_error)
{
  has_no_locks = TRUE;
  for (gsize frames = 1; frames <= 2; frames++) {
    fail_unless (g_file_set_contents (".x.npy.gpuspectrogram-draft", "left over", -1, NULL));
    write_result (frames == 1, frames);
    expect_array ("x.npy", ", 2, 3)", frames * FRAME_FLOATS);
  }
  /* That nobody is refused shows that there really are no locks. */
  g_autoptr (SpecResult) first = open_result (TRUE, NULL);
  g_autoptr (SpecResult) second = open_result (TRUE, NULL);
  fail_unless (first && second);
  has_no_locks = FALSE;
}
GST_END_TEST

GST_START_TEST (numbers_read_well_and_any_text_is_valid)
{
  const gdouble numbers[] = {0.016, 1e-10, 60, 0.1 + 0.2, 1e22, NAN};
  const char *texts[] = {"0.016", "1e-10", "60.0", "0.30000000000000004", "1e+22", "null"};
  g_autoptr (json_object) object = json_object_new_object ();
  for (guint i = 0; i < G_N_ELEMENTS (numbers); i++) {
    spec_json_set_number (object, "x", numbers[i]);
    fail_unless_equals_string (spec_json_to_line (json_object_object_get (object, "x")), texts[i]);
  }
  g_autoptr (json_object) text = spec_json_new_text ("\"/\\\x1f\n\xff");
  fail_unless_equals_string (spec_json_to_line (text), "\"\\\"/\\\\\\u001f\\n\xef\xbf\xbd\"");
}
GST_END_TEST

static Suite *
result_suite (void)
{
  Suite *suite = suite_create ("result");
  TCase *cases = tcase_create ("files");
  suite_add_tcase (suite, cases);
  tcase_add_checked_fixture (cases, enter_folder, leave_folder);
  tcase_add_test (cases, all_three_ways_give_the_same_json);
  tcase_add_test (cases, a_result_that_is_given_up_changes_nothing);
  tcase_add_test (cases, a_second_writer_in_one_process_is_refused);
  tcase_add_test (cases, racing_writers_never_overlap);
  tcase_add_test (cases, a_file_system_without_locks_is_no_error);
  tcase_add_test (cases, numbers_read_well_and_any_text_is_valid);
  return suite;
}

SPEC_CHECK_MAIN (result)
