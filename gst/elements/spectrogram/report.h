/* What the element tells its user: messages on the bus, `active-backend` and `stats`. Any thread
 * may call. */
#pragma once

#include <gst/gst.h>

#include "engine/run/executor.h"

typedef struct {
  const char *backend; /* NULL until one has opened */
  char *variant;
  char *reason;
  guint batch_frames;
  guint64 host_bytes;
  guint64 device_bytes;
  guint64 frames;
  guint64 batches;
  guint64 batches_in_place;
  guint fall_backs;
} SpecStats;

/* Guarded by the element's object lock. */
typedef struct {
  GstElement *element;
  SpecStats stats;
  gboolean warned_of_cpu;
  gboolean warned_of_floor;
  gboolean posted_error; /* since the last flush */
} SpecReport;

/* Back to the state before any stream; also frees what the report holds. */
void spec_report_reset (SpecReport *self);

/* Posts the first error since the last flush, and no other. */
void spec_report_error (SpecReport *self, const GError *error);

/* Warns, once, that the default log-floor hides levels. */
void spec_report_floor (SpecReport *self);

/* Call this after the executor has opened, closed or changed its back end. */
void spec_report_executor (SpecReport *self, const SpecExecutor *executor);

void spec_report_batch (SpecReport *self, gboolean in_place);
void spec_report_frames (SpecReport *self, guint frames);

/* The object lock must be held. */
GstStructure *spec_report_get_stats (const SpecReport *self);
