/* Keeps a still picture's branch of a tee from holding up the other branches. */
#pragma once

#include <gst/gst.h>

/* A pipeline starts once each sink has had a buffer or a GAP event. A still picture comes at the
 * stream's end, and a video encoder such as pngenc holds GAP events back. Behind a tee, the other
 * branches would fill up and stop the stream before that end. In just that case, this sets
 * async=false on the encoder's sink, which then does not wait. Call it before the sink is PAUSED.
 */
void spec_branch_excuse_sink_from_preroll (GstPad *sinkpad, GstPad *srcpad);
