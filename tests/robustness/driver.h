/* A gpuspectrogram between two pads of ours, whose output goes to a checker. Unlike a rig, it
 * keeps no output, and any thread may fail it. */
#pragma once

#include "tests/robustness/checker.h"

typedef struct SpecDriver SpecDriver;

struct SpecDriver {
  GstElement *element;
  GstPad *upstream;
  GstPad *downstream;
  SpecChecker checker;
  SpecSettings settings;
  SpecInput input;

  /* Set these before starting. Without `on_buffer`, every buffer goes to the checker. */
  gboolean is_live;
  GstClockTime duration;
  GstFlowReturn (*on_buffer) (SpecDriver *driver, GstBuffer *buffer);
  gpointer data;

  /* Read these while the element is drained or stopped. Empty mel bands are no warning here. */
  gboolean refused_to_start;
  guint errors;
  guint warnings;
  GError *last_message;
};

/* `options` are running properties and `settings` analysis ones, both as "name=value name=value".
 * The back end is the environment's, unless `options` names one. */
SpecDriver *spec_driver_new (const char *options, const char *settings, const SpecInput *input);

/* Stops the element and frees it, and then compares the buffers that the checker has kept. */
void spec_driver_free (SpecDriver *driver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecDriver, spec_driver_free)

/* As one change. */
void spec_driver_set_settings (SpecDriver *driver, const SpecSettings *settings);

/* Goes to PLAYING, and opens a stream. */
void spec_driver_start (SpecDriver *driver);
void spec_driver_stop (SpecDriver *driver, GstState state);

gboolean spec_driver_send_caps (SpecDriver *driver);
gboolean spec_driver_send_segment (SpecDriver *driver, GstClockTime start);

/* Tells the checker of a run with the present settings and input. */
SpecRigRun spec_driver_expect (SpecDriver *driver, SpecSignal signal, GstClockTime start);

/* Expects a run and pushes it in buffers of `step` samples, until one is refused. */
void spec_driver_push_run (SpecDriver *driver, SpecSignal signal, gint64 step);

/* Return once all that is ready has come out; the second sends EOS first. */
gboolean spec_driver_drain (SpecDriver *driver);
void spec_driver_end (SpecDriver *driver);

/* Ends the stream, whose output must be complete, with no error and no warning. */
void spec_driver_finish (SpecDriver *driver);

/* Ends a stream whose GPU may have let it down, and returns whether it did. Then `auto` must have
 * warned once and lost nothing, and a forced back end must have posted one error. */
gboolean spec_driver_finish_or_give_way (SpecDriver *driver);

/* The last error or warning, for a report. */
const char *spec_driver_get_message (const SpecDriver *driver);

gint64 spec_driver_get_stat (const SpecDriver *driver, const char *name);

/* An interned string. */
const char *spec_driver_get_backend (const SpecDriver *driver);
