/* Runs jobs on a reservation's back end, several at once, and hands out their results in order.
 * When the GPU fails and the CPU may take over, every unfinished job is redone there. One thread
 * at a time may call. */
#pragma once

#include "gst/elements/spectrogram/reservation.h"

typedef struct {
  SpecJob job;
  SpecBlock *host; /* always there, so that a job never waits for memory */
  SpecBlock *device;
} SpecLane;

typedef struct {
  SpecReservation *reservation;
  SpecLane lanes[SPEC_MAX_LANES];
  guint oldest;
  guint busy;
  gboolean left_gpu; /* for the caller to notice, and clear */
  GError *failure;   /* of a back end that nothing could replace */
} SpecLanes;

void spec_lanes_init (SpecLanes *self, SpecReservation *reservation);

/* The lanes must be idle. */
void spec_lanes_clear (SpecLanes *self);

gboolean spec_lanes_have_room (const SpecLanes *self);

/* Chooses the job's output. Its samples must last until it is finished or abandoned. */
void spec_lanes_start (SpecLanes *self, const SpecJob *job);

/* Waits for the oldest job. After an error, only abandoning may follow. */
GstMemory *spec_lanes_finish (SpecLanes *self, GError **error);

/* Drops every job. Once this returns, nothing reads their samples. */
void spec_lanes_abandon (SpecLanes *self);
