/* What the element tells its user: messages on the bus, `active-backend` and `stats`. Any thread
 * may call. */
#pragma once

#include "gst/elements/spectrogram/reservation.h"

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
  gboolean failed;
} SpecReport;

/* Back to the state before any stream; also frees what the report holds. */
void spec_report_reset (SpecReport *self);

/* Posts the first error since the start or the last spec_report_forgive (), and no other. */
void spec_report_error (SpecReport *self, const GError *error);
void spec_report_forgive (SpecReport *self);

/* After a reservation was made or has changed its back end; NULL after it was given up. */
void spec_report_reservation (SpecReport *self, const SpecReservation *reservation);

void spec_report_batch (SpecReport *self, gboolean in_place);
void spec_report_frames (SpecReport *self, guint frames);

/* The object lock must be held. */
GstStructure *spec_report_get_stats (const SpecReport *self);
