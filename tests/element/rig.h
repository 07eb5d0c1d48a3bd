/* A gpuspectrogram in a GstHarness, which logs all that comes out in order and holds it to the
 * float64 reference. A check that does not hold fails the running test. */
#pragma once

#include <gst/check/gstcheck.h>
#include <gst/check/gstharness.h>

#include "engine/plan/choices.h"
#include "tests/support/reference.h"

#define SPEC_RIG_MONO ((SpecInput){.format = SPEC_FORMAT_F32, .channels = 1, .rate = 16000})

/* Only a test that is about to fail waits this long. */
#define SPEC_RIG_PATIENCE (20 * GST_SECOND)

typedef struct {
  GstHarness *harness;
  GstElement *element;
  GstBus *bus;
  SpecChoices choices;
  SpecInput input;
  GstClockTime claimed_duration;

  GAsyncQueue *log; /* of buffers and serialized events */
  gint flow;        /* atomic: what downstream returns */
  gint blocked;     /* atomic: downstream does not return until this is cleared */
  GThread *pusher;  /* of the last buffer; read it after taking that from the log */
  GstCaps *caps;    /* the last taken from the log */
  guint64 offset;   /* that the next checked buffer must have */
} SpecRig;

/* What a run was made from. */
typedef struct {
  SpecSettings settings;
  SpecInput input;
  SpecSignal signal;
  GstClockTime start; /* GST_CLOCK_TIME_NONE pushes no timestamps, and expects them from 0 */
} SpecRigRun;

/* Registers the elements, and picks the back end by tests/support/environment.h. */
void spec_rig_init (int *argc, char ***argv);

/* The same for tests that each need a process of their own, in which CUDA has not started. */
void spec_rig_init_forking (int *argc, char ***argv);

/* The `backend` for tests. `fused` becomes `gpu`, so that the other sizes run too. */
const char *spec_rig_backend (void);

/* Without forking, a failed test leaves its elements running, and the next would wait for their
 * threads for ever. This test case stops those that are watched, as each rig's is. */
TCase *spec_rig_add_tcase (Suite *suite, const char *name);
void spec_rig_watch (GstElement *element);

#define ADD_TABLE_TEST(tcase, test, table)                                                         \
  tcase_add_loop_test (tcase, test, 0, G_N_ELEMENTS (table))

/* `properties` is "name=value name=value". A NULL `input` leaves the caps for later.
 * Upstream is not live unless the harness is told so before them. It claims to last
 * `claimed_duration`, at first a second, which spares each test the pinning of large batches. */
SpecRig *spec_rig_new (const char *properties, const SpecInput *input);

/* If the element refuses to start, a new rig has no harness. This tries again, after the
 * properties have been mended, and returns whether it has started. */
gboolean spec_rig_start (SpecRig *rig, const SpecInput *input);

/* Fails if an error or a warning was posted that the test has not taken. */
void spec_rig_free (SpecRig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecRig, spec_rig_free)

/* As one change. */
void spec_rig_set (SpecRig *rig, const char *properties);

GstCaps *spec_rig_input_caps (const SpecInput *input);

/* Sends caps, and a segment after the first. */
void spec_rig_set_input (SpecRig *rig, const SpecInput *input);

/* A run with the rig's present settings and input. */
SpecRigRun spec_rig_run (const SpecRig *rig, SpecSignal signal, GstClockTime start);

/* The time of an input sample. */
GstClockTime spec_run_time (const SpecRigRun *run, gint64 position);
GstBuffer *spec_run_buffer (const SpecRigRun *run, gint64 first, gint64 count);

/* Whether an output buffer that starts at `row` of the run has the right size, times, offsets and
 * DISCONT. It asserts nothing. */
gboolean spec_run_check_buffer (const SpecRigRun *run, const SpecReferenceShape *shape,
    GstBuffer *buffer, gint64 row, guint64 offset, GError **error);

/* These must succeed. A `step` of 0 pushes buffers of random sizes. */
void spec_rig_push (SpecRig *rig, GstBuffer *buffer);
void spec_rig_push_run (SpecRig *rig, const SpecRigRun *run, gint64 step);
void spec_rig_send (SpecRig *rig, GstEvent *event);

/* Returns once all that is ready is in the log. */
void spec_rig_drain (SpecRig *rig);

/* Sends EOS, and returns once that is in the log. */
void spec_rig_finish (SpecRig *rig);

/* Flushes, empties the log of buffers, and starts a segment at `start`. */
void spec_rig_flush (SpecRig *rig, GstClockTime start);

/* Wait for the next of their kind. Events on the way are passed over; a buffer on the way fails. */
GstBuffer *spec_rig_pull (SpecRig *rig);
GstEvent *spec_rig_pull_event (SpecRig *rig, GstEventType type);
void spec_rig_expect_event (SpecRig *rig, GstEventType type);

/* Takes rows [first_row, end_row) of a run from the log, and checks their values, times, offsets
 * and DISCONT. Returns the values. */
GBytes *spec_rig_take_rows (SpecRig *rig, const SpecRigRun *run, gint64 first_row, gint64 end_row);

/* The same for all rows of a run. */
GBytes *spec_rig_take_run (SpecRig *rig, const SpecRigRun *run);
void spec_rig_expect_run (SpecRig *rig, const SpecRigRun *run);

/* Pushes a run, then EOS, and takes the run, which must be all that comes. */
GBytes *spec_rig_analyse (SpecRig *rig, const SpecRigRun *run, gint64 step);
void spec_rig_check (SpecRig *rig, const SpecRigRun *run, gint64 step);

/* The next error or warning must be of `type`, and have `words` in it. Returns its text. */
char *spec_rig_take_message (SpecRig *rig, GstMessageType type, const char *words);
void spec_rig_expect_message (SpecRig *rig, GstMessageType type, const char *words);

/* An integer field of `stats`. */
guint64 spec_rig_stat (const SpecRig *rig, const char *name);

gboolean spec_rig_runs_on (const SpecRig *rig, const char *backend);
