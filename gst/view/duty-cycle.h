/* A recorder on a duty cycle, such as one minute in ten, leaves a pause after each recording. Where
 * the pauses are only a few pixels wide, they would cover the picture with a moiré of stripes. */
#pragma once

#include "gst/view/history.h"

/* If the history has such pauses, draws each recording on until the next. Longer gaps stay.
 * The history must have one slot for each column, and a `first` of 0. */
void spec_duty_cycle_fill_pauses (SpecHistory *history);
