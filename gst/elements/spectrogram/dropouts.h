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
 * that is clear.
 *
 * The burst then holds audio from before the loss, and perhaps from inside and after it. Its start
 * goes on with the run, as far as no loss can lie in it. The rest has no known time, and is
 * dropped.
 *
 * A card that follows another clock restamps its audio after a stall, as if the burst were fresh.
 * So the times here are counted without such steps. */
#pragma once

#include <gst/gst.h>

typedef struct {
  GstClockTime capacity; /* the audio that it can keep for a process that is late */
  gboolean restamps;
} SpecSoundCard;

/* It starts from all zeros. */
typedef struct {
  SpecSoundCard card;
  GQueue waiting;
  GstClockTime last_arrival;
  GstClockTime end;           /* of the newest buffer, by its timestamp */
  GstClockTimeDiff all_steps; /* by which the card has restamped */
  GstClockTimeDiff released_start;
  GstClockTimeDiff released_end;
  gboolean has_usual_delay;
  GstClockTimeDiff usual_delay;
  GstClockTimeDiff excess; /* what that has gained from late buffers, beyond any likely drift */
  gboolean has_unbroken_end;
  GstClockTimeDiff unbroken_end; /* in a burst with a loss */
} SpecDropoutWatch;

typedef struct {
  GstClockTime length;    /* of the lost and the dropped audio, or 0 for no gap */
  GstClockTimeDiff shift; /* what the timestamps lack from here on */
  GstClockTime doubt;     /* what they may lack, where there was no time to tell */
} SpecGap;

/* The sound card whose audio reaches `sinkpad`. Its capacity is 0 if there is none. Other live
 * sources are not watched, since they may fall behind for good without losing anything. */
SpecSoundCard spec_find_sound_card (GstPad *sinkpad);

/* Takes a buffer, which must have a timestamp and a duration. `now` is real time, from any origin.
 */
void spec_dropout_watch_add (SpecDropoutWatch *self, GstBuffer *buffer, GstClockTime now);

/* Returns the next buffer whose place is clear, or NULL, and the gap before it. A loss of less than
 * `tolerance` counts only after a stall that filled the card. With `must_decide`, no buffer is kept
 * waiting, and a gap may come with no buffer after it. */
GstBuffer *spec_dropout_watch_pop (
    SpecDropoutWatch *self, GstClockTime tolerance, gboolean must_decide, SpecGap *gap);

/* The real time at which the buffer that was popped last began to be recorded. */
gint64 spec_dropout_watch_get_recording_time (const SpecDropoutWatch *self);

/* For how long the card has given nothing, or 0 unless that is far longer than it can keep audio.
 */
GstClockTime spec_dropout_watch_find_silence (const SpecDropoutWatch *self, GstClockTime now);

/* Drops the waiting buffers, and starts afresh. */
void spec_dropout_watch_reset (SpecDropoutWatch *self);
