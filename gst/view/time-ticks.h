/* Round times along the time axis. `from` and `to` are in seconds, and `length` is the axis's
 * length in units of the text's height. */
#pragma once

#include "gst/view/ticks.h"

void spec_ticks_for_time (SpecTicks *ticks, gdouble from, gdouble to, gdouble length);

/* Dates and times of day. `origin` is the UTC of time 0, in ns from 1970. */
void spec_ticks_for_dates (
    SpecTicks *ticks, gint64 origin, gdouble from, gdouble to, gdouble length);
