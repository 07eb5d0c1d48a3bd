/* What passes upstream through an element between audio and spectra, in either direction. */
#pragma once

#include <gst/gst.h>

#include "engine/run/options.h"

/* Fills in `live` and `duration`. Returns upstream's latency if it is live, and otherwise
 * GST_CLOCK_TIME_NONE. */
GstClockTime spec_ask_upstream (GstPad *sinkpad, SpecWorkload *workload);

/* Upstream's bytes and samples are not the output's, so these two let only times pass. The first
 * takes the event. */
gboolean spec_pass_event_upstream (GstPad *sinkpad, GstEvent *event);
gboolean spec_pass_query_upstream (GstPad *srcpad, GstQuery *query);
