/* pooling=mean shows the mean power of all that shares a pixel. */
#include "tests/view/fixture.h"

#define MEAN "colormap=gray min-level=-30 max-level=0 pooling=mean axes=false "

/* The power of noise in a bin is exponentially distributed. Its mean here is -20 dB. */
static void
push_noise (View *view, guint count, guint per_buffer)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  for (guint done = 0; done < count; done += per_buffer) {
    GstBuffer *frames = view_new_frames (view, per_buffer, 0);
    GstMapInfo map;
    g_assert_true (gst_buffer_map (frames, &map, GST_MAP_WRITE));
    for (gsize i = 0; i < map.size / sizeof (float); i++)
      ((float *) map.data)[i] = -0.01 * log1p (-g_rand_double (random));
    gst_buffer_unmap (frames, &map);
    view_push (view, frames);
  }
}

static gdouble
find_mean_level (const Picture *picture)
{
  gdouble sum = 0;
  for (gint column = 0; column < picture->plot_width; column++)
    for (gint row = 0; row < picture->panel_height; row++)
      sum += pow (10, picture_get_level (picture, 0, column, row) / 10);
  return 10 * log10 (sum / picture->plot_width / picture->panel_height);
}

GST_START_TEST (test_noise_reads_the_same_at_any_length)
{
  static const guint lengths[][2] = {{40, 40}, {1000, 1}, {20000, 500}};
  g_autoptr (View) view = view_new (MEAN "mode=overview", "width=40, height=20", "");
  push_noise (view, lengths[__i__][0], lengths[__i__][1]);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (find_mean_level (picture), -20, 0.2);
}
GST_END_TEST;

GST_START_TEST (test_waterfall_follows_a_change_of_pooling)
{
  g_autoptr (View) view =
      view_new (MEAN "duration=4000000000", "width=20, height=20, framerate=5/1", "");
  push_noise (view, 400, 8);
  g_autoptr (Picture) mean = view_pull_latest (view);
  assert_near (find_mean_level (mean), -20, 0.2);

  /* The largest of n such values is on average the sum of 1/k up to n: 4.97 for 80. */
  gst_util_set_object_arg (G_OBJECT (view->harness->element), "pooling", "max");
  push_noise (view, 400, 8);
  g_autoptr (Picture) loudest = view_pull_latest (view);
  assert_near (find_mean_level (loudest), -20 + 10 * log10 (4.97), 0.3);
}
GST_END_TEST;

/* Of each four frames one has a power of 0.04, two are silent, and one is not known. */
GST_START_TEST (test_mean_is_of_power_in_every_unit)
{
  static const struct {
    const char *fields;
    float loud;
    float silent;
  } units[] = {{"", 0.04f, 0}, {"output=magnitude", 0.2f, 0}, {"log=db", -13.9794f, -INFINITY},
      {"output=magnitude, log=ln", -1.60944f, -80}};
  g_autoptr (View) view =
      view_new (MEAN "mode=overview", "width=16, height=16", units[__i__].fields);
  GstBuffer *frames = view_new_frames (view, 16384, units[__i__].silent);
  GstMapInfo map;
  fail_unless (gst_buffer_map (frames, &map, GST_MAP_WRITE));
  for (gsize i = 0; i < map.size / sizeof (float); i++)
    if (i / BINS % 2 == 0)
      ((float *) map.data)[i] = i / BINS % 4 ? NAN : units[__i__].loud;
  gst_buffer_unmap (frames, &map);
  view_push (view, frames);
  g_autoptr (Picture) picture = view_finish (view);
  assert_near (picture_get_level (picture, 0, 12, 8), 10 * log10 (0.04 / 3), 0.15);
}
GST_END_TEST;

/* Each frame moves its column's mean by far less than the step of a level. */
GST_START_TEST (test_many_small_parts_add_up)
{
  g_autoptr (View) view =
      view_new (MEAN "duration=800000000000", "width=16, height=16, framerate=1/50", "bins=2");
  for (guint frame = 0; frame < 5000; frame++)
    view_push_level (view, 1, frame < 2500 ? 0.01f : 0.0125f);
  g_autoptr (Picture) picture = view_pull_latest (view);
  assert_near (picture_get_level (picture, 0, 15, 8), 10 * log10 (0.01125), 0.1);
}
GST_END_TEST;

void
add_pooling_tests (TCase *tcase)
{
  tcase_add_loop_test (tcase, test_noise_reads_the_same_at_any_length, 0, 3);
  tcase_add_test (tcase, test_waterfall_follows_a_change_of_pooling);
  tcase_add_loop_test (tcase, test_mean_is_of_power_in_every_unit, 0, 4);
  tcase_add_test (tcase, test_many_small_parts_add_up);
}
