/* One check of a back end: a run of some signal under some settings. */
#pragma once

#include "engine/run/executor.h"
#include "tests/support/reference.h"

typedef enum {
  SIGNAL_NOISE,
  SIGNAL_OFFSET_NOISE, /* on a DC level of its own size */
  SIGNAL_TONE,
  SIGNAL_CONSTANT,
  SIGNAL_LOUD_AND_QUIET, /* 120 dB apart, from hop to hop and from channel to channel */
  SIGNAL_NOT_FINITE,     /* a NaN and two infinities, each just outside one frame's window */
  SIGNAL_CLICKS,         /* in silence, on all probes but one of the first frame, or as a train */
} SignalKind;

/* A field that is 0 takes the default in brackets. */
typedef struct {
  char *name;
  char *settings;
  SpecInput input;
  SignalKind signal;
  gdouble amplitude; /* [0.9]; negative is silence */
  gdouble offset;    /* is added to any kind of noise; odd channels get minus half of it */
  gdouble slope;     /* makes that offset rise by so much a sample */
  gint click_period; /* makes clicks a train through the middle of the first frame */

  guint frames;       /* about how many are computed [a few tiles' worth] */
  gint64 samples;     /* the run's length [what gives those frames] */
  gint64 first_frame; /* the frames before it are left out */
  gboolean endless;   /* the run goes on after the frames that are computed */

  guint max_frames;     /* [all] */
  guint jobs_in_flight; /* [2] */
  guint threads;        /* [the back end's choice] */
  gsize memory_limit;   /* [the element's default] */
  gboolean refused;     /* the memory limit is too small for one frame */

  /* GPU back ends cut the run twice, and the second time use these [each pair in turn]. */
  gboolean fixed_memory;
  SpecMemoryKind samples_memory;
  SpecMemoryKind output_memory;

  gboolean timed;
  guint number; /* seeds the signal and the second cut */
} Case;

void case_free (Case *c);
char *case_describe (const Case *c);

/* What a case's parts share while it runs. */
typedef struct {
  const Case *c;
  SpecPlan *plan;
  SpecSignal signal;
  SpecReference *reference;
  SpecExecutor *executor;
  SpecExecutorStatus status;
  GChecksum *digest;
  guint frames; /* from the case's first_frame */
} Trial;

/* Needs the trial's case and plan, and borrows the trial. */
SpecSignal case_signal (const Trial *trial);

typedef enum {
  CASE_PASSED,
  CASE_FAILED,
  CASE_UNSUPPORTED,
} CaseResult;

/* Adds the bits of all that the case computed to `digest`, unless that is NULL. */
CaseResult case_run (
    const Case *c, const SpecBackendClass *klass, GChecksum *digest, GError **error);
