/* Finds the audio that a sound card has lost without saying so.
 *
 * A sound card's timestamps count the samples that it has delivered, so they go on unbroken after
 * a loss. What shows it is the delay: the time at which a buffer arrives, less its timestamp.
 *
 *   delay   the process was only late     samples were lost
 *              |\                            |\
 *              | \                           | \________
 *           ___|  \______                 ___|
 *
 * After a stall the waiting buffers come in a burst, and the delay falls. If it falls to the usual
 * one, nothing was lost. If it settles higher, the difference was lost. Buffers wait here until
 * that is clear. A loss may lie anywhere inside the burst, so the burst is then dropped. */
#pragma once

#include <gst/gst.h>

/* It starts from all zeros. */
typedef struct {
  GstClockTime capacity; /* the audio that the card can keep for a process that is late */
  GQueue waiting;
  GstClockTime end; /* of the newest buffer, by its timestamp */
  gboolean has_usual_delay;
  GstClockTimeDiff usual_delay;
} SpecDropoutWatch;

/* The capacity of the sound card whose audio reaches `sinkpad`, or 0 if it comes from none. Other
 * live sources are not watched, since they may fall behind for good without losing anything. */
GstClockTime spec_find_sound_card_capacity (GstPad *sinkpad);

/* Takes a buffer, which must have a timestamp and a duration. `now` is real time, from any origin.
 */
void spec_dropout_watch_add (SpecDropoutWatch *self, GstBuffer *buffer, GstClockTime now);

/* Returns the next buffer whose place is clear, or NULL. `lost` gets the time that its timestamp
 * lacks. A loss of less than `tolerance` counts only after a stall that filled the card. With
 * `must_decide`, no buffer is kept waiting. */
GstBuffer *spec_dropout_watch_pop (
    SpecDropoutWatch *self, GstClockTime tolerance, gboolean must_decide, GstClockTime *lost);

/* Drops the waiting buffers, and starts afresh. */
void spec_dropout_watch_reset (SpecDropoutWatch *self);
