/* What an element that computes tells its user: the properties active-backend and stats, and the
 * engine's errors and warnings. Any thread may call these. */
#pragma once

#include "engine/run/executor.h"
#include "gst/elements/properties.h"

typedef struct {
  GstElement *element; /* its object lock guards the rest */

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

  gboolean warned_of_cpu;
  gboolean warned_of_spoiled_frame;
  gboolean posted_error; /* since the last flush */
} SpecReport;

/* Installs the running properties, and the two that the report gives. */
void spec_report_install_properties (GObjectClass *klass);

/* Gets any property from the report, or else from `choices`, which the object lock guards too. */
void spec_report_get_property (
    const SpecReport *self, const SpecChoices *choices, guint id, GValue *value);

/* Back to the state before any stream; also frees what the report holds. */
void spec_report_reset (SpecReport *self);

/* Sets one of the report's flags, and returns whether it was clear. */
gboolean spec_report_is_first_time (SpecReport *self, gboolean *flag);

/* Posts the first error since the last flush, and no other. */
void spec_report_error (SpecReport *self, const GError *error);

/* Call this after a back end has opened, closed or changed. */
void spec_report_status (SpecReport *self, const SpecExecutorStatus *status);

void spec_report_batch (SpecReport *self, gboolean read_in_place);
