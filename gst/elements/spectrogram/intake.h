/* The sink pad's side: frames the samples of each run, and queues the jobs with their times.
 * The stream's lock guards it. Functions that return FALSE have met a flush. */
#pragma once

#include "gst/elements/spectrogram/queue.h"
#include "gst/elements/spectrogram/reservation.h"
#include "gst/elements/spectrogram/timeline.h"

typedef struct {
  SpecQueue *queue;
  const SpecReservation *reservation;
  SpecFramer *framer; /* NULL while there is no reservation */
  SpecTimeline timeline;

  guint slot; /* the newest; they are used in turn */
  guint64 slot_tickets[SPEC_MAX_SLOTS];

  SpecAudio *audio;       /* during spec_intake_add () */
  gboolean quietly;       /* as in spec_queue_add () */
  gboolean deadline_set;  /* for the frames that are ready now */
  gint64 frames_queued;   /* of this run */
  GstEvent *stream_start; /* of the next stream, while this one's run is still open */
} SpecIntake;

/* Only between runs, and with no job in the queue. */
void spec_intake_attach (SpecIntake *self, const SpecReservation *reservation);
void spec_intake_detach (SpecIntake *self);

/* Forgets the run and the segment. */
void spec_intake_flush (SpecIntake *self);

/* Adds samples to the run. Frames that become ready wait for at most `max_latency`. */
gboolean spec_intake_add (SpecIntake *self, SpecAudio *audio, const SpecExcerpt *excerpt,
    gboolean realign, GstClockTime max_latency);

/* Queues the frames that are ready. */
gboolean spec_intake_send_ready (SpecIntake *self);

/* The time of the open run's next output frame. */
GstClockTime spec_intake_get_pending_time (const SpecIntake *self);

gboolean spec_intake_end_run (SpecIntake *self);

/* Takes the event, and queues it behind the frames that are ready. A stream-start waits for the
 * run's end, or for the next event. */
gboolean spec_intake_send_event (SpecIntake *self, GstEvent *event);
