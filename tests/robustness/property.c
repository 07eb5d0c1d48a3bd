/* Anything that a pipeline can do. A round is one element, drawn from one seed, and a few scenes.
 * In each, random runs go in while something upsets the stream. What comes out must be the
 * reference's frames in order, and all of them unless the scene was cut short.
 *
 * A failure names its seed. That draws the same round again, though the threads' timing differs. */
#include "tests/robustness/cases.h"
#include "tests/robustness/draw.h"
#include "tests/robustness/injector.h"
#include "tests/robustness/memory.h"

typedef enum {
  NOTHING,
  PAUSES,  /* from another thread, which also reads properties and asks for the latency */
  REFUSAL, /* downstream returns an error */
  SEEK,    /* from another thread */
  STOP,    /* from another thread */
} Upset;

static const char *const upset_names[] = {"nothing", "pauses", "a refusal", "a seek", "a stop"};

typedef struct {
  SpecDriver *driver;
  Upset upset;
  gint delay;        /* in microseconds, of the other thread */
  gint good_buffers; /* atomic: before downstream refuses or blocks */
  GstFlowReturn refusal;
  gboolean blocks; /* until it is flushed, as a sink in preroll does */
  GstState stopped_state;
} Scene;

static gboolean
is_flushing (GstPad *pad)
{
  GST_OBJECT_LOCK (pad);
  const gboolean flushing = GST_PAD_IS_FLUSHING (pad);
  GST_OBJECT_UNLOCK (pad);
  return flushing;
}

static GstFlowReturn
act_as_sink (SpecDriver *driver, GstBuffer *buffer)
{
  Scene *scene = driver->data;
  const gint good_buffers = g_atomic_int_add (&scene->good_buffers, -1);
  /* After a refusal frames may be missing, since a new segment lifts an EOS. */
  if (good_buffers >= 0 || scene->refusal != GST_FLOW_EOS)
    spec_checker_take (&driver->checker, buffer);
  if (good_buffers > 0)
    return GST_FLOW_OK;
  while (scene->blocks && !is_flushing (driver->downstream))
    g_usleep (100);
  return scene->blocks ? GST_FLOW_FLUSHING : scene->refusal;
}

static void
pause_and_look (const Scene *scene)
{
  for (guint i = 0; i < 4; i++) {
    g_autoptr (GstQuery) query = gst_query_new_latency ();
    gst_element_set_state (scene->driver->element, i % 2 ? GST_STATE_PLAYING : GST_STATE_PAUSED);
    spec_expect (gst_pad_peer_query (scene->driver->downstream, query), "no latency is known");
    spec_driver_get_stat (scene->driver, "frames");
    g_usleep (scene->delay / 4);
  }
}

static gpointer
upset_from_outside (gpointer data)
{
  const Scene *scene = data;
  g_usleep (scene->delay);
  if (scene->upset == PAUSES)
    pause_and_look (scene);
  else if (scene->upset == STOP)
    spec_driver_stop (scene->driver, scene->stopped_state);
  else if (scene->upset == SEEK)
    spec_expect (gst_pad_push_event (scene->driver->downstream,
                     gst_event_new_seek (1, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, GST_SEEK_TYPE_SET,
                         0, GST_SEEK_TYPE_NONE, -1)),
        "the seek was refused");
  return NULL;
}

static void
draw_scene (GRand *random, Scene *scene)
{
  static const GstFlowReturn refusals[] = {
      GST_FLOW_ERROR, GST_FLOW_EOS, GST_FLOW_NOT_LINKED, GST_FLOW_NOT_NEGOTIATED};
  scene->upset = BETWEEN (random, NOTHING, STOP);
  scene->delay = BETWEEN (random, 0, 40) << BETWEEN (random, 0, 1) * 7;
  scene->good_buffers = BETWEEN (random, 0, 6);
  scene->refusal = scene->upset == REFUSAL ? PICK (random, refusals) : GST_FLOW_OK;
  scene->blocks = scene->upset >= SEEK && ONE_IN (random, 2);
  scene->stopped_state = ONE_IN (random, 2) ? GST_STATE_READY : GST_STATE_NULL;
}

/* Leaves the element flushed or stopped. Returns whether all output had to come. */
static gboolean
play_scene (GRand *random, Scene *scene)
{
  SpecDriver *driver = scene->driver;
  const gboolean is_gentle = scene->upset <= PAUSES, ends = !ONE_IN (random, 4);
  GThread *outsider = g_thread_new ("outsider", upset_from_outside, scene);
  const gboolean is_accepted = spec_draw_runs (random, driver);
  if (ends)
    spec_driver_end (driver);
  g_thread_join (outsider);

  if (is_gentle && ends) {
    spec_expect (GST_PAD_IS_EOS (driver->downstream), "no EOS came");
    spec_checker_expect_complete (&driver->checker);
  }
  if (scene->upset != STOP) {
    gst_pad_push_event (driver->upstream, gst_event_new_flush_start ());
    gst_pad_push_event (driver->upstream, gst_event_new_flush_stop (TRUE));
  }
  spec_expect (
      is_accepted || !is_gentle, "input was refused: %s", spec_driver_get_message (driver));
  return is_gentle && ends;
}

static void
expect_few_messages (const Scene *scene, gboolean gpu_fails)
{
  SpecDriver *driver = scene->driver;
  /* Where EOS is all that follows a refusal, the element has to report it. */
  spec_expect (driver->errors <= (scene->upset == REFUSAL) && driver->warnings <= (guint) gpu_fails,
      "%u errors and %u warnings; the last: %s", driver->errors, driver->warnings,
      spec_driver_get_message (driver));
  driver->errors = 0;
  if (scene->upset == STOP)
    driver->warnings = 0;
}

typedef struct {
  guint scenes;
  guint complete_scenes;
  guint faults;
  guint64 rows;
} Totals;

static void
play_round (guint seed, Totals *totals)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (seed);
  const gboolean gpu_fails = g_str_equal (spec_rig_backend (), "gpu") && ONE_IN (random, 3);
  if (gpu_fails) {
    SpecFault fault = {.call = BETWEEN (random, 1, 400)};
    fault.is_permanent = ONE_IN (random, 2);
    spec_injector_arm (fault);
  }

  Scene scene = {.upset = STOP, .driver = spec_draw_driver (random, gpu_fails ? "auto" : NULL)};
  SpecDriver *driver = scene.driver;
  driver->on_buffer = act_as_sink;
  driver->data = &scene;
  for (gint number = 1, count = BETWEEN (random, 1, 4); number <= count; number++) {
    /* How far a scene gets depends on timing, which must not change the next one's draws. */
    g_autoptr (GRand) for_scene = g_rand_new_with_seed (g_rand_int (random));
    const gboolean is_stopped = scene.upset == STOP;
    draw_scene (for_scene, &scene);
    spec_doing (
        "GPUSPECTROGRAM_TEST_SEED=%u, scene %d, with %s", seed, number, upset_names[scene.upset]);
    if (is_stopped)
      spec_driver_start (driver);
    else
      spec_expect (spec_driver_send_caps (driver) && spec_driver_send_segment (driver, 0),
          "the flush did not revive the stream");

    totals->complete_scenes += play_scene (for_scene, &scene);
    totals->scenes++;
    totals->rows += driver->checker.offset;
    spec_checker_restart (&driver->checker);
    expect_few_messages (&scene, gpu_fails);
  }
  spec_driver_free (driver);
  totals->faults += spec_injector_disarm () != NULL;
  spec_injector_expect_nothing_held ();
}

static void
test_property (gconstpointer unused)
{
  const guint first = spec_test_first_seed ();
  const guint rounds = spec_test_rounds_of (SPEC_SANITIZED ? 40 : 100, 10000);
  Totals totals = {0};
  for (guint i = 0; i < rounds; i++)
    play_round (first + i, &totals);
  g_test_message ("%u rounds from seed %u: %u scenes, %u of them to the end; %" G_GUINT64_FORMAT
                  " rows compared; %u GPU failures",
      rounds, first, totals.scenes, totals.complete_scenes, totals.rows, totals.faults);
}

void
add_property_cases (void)
{
  spec_add_case (test_property, NULL, "/property");
}
