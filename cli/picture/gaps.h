/* A deployment's gaps in a video, which would otherwise stand still for minutes or days. */
#pragma once

#include <gst/gst.h>

/* Moves the timestamps of the audio that passes the source pad `pad`, so that it starts with its
 * segment and no gap lasts longer than `longest`. The buffers keep their dates. */
void spec_picture_shorten_gaps (GstPad *pad, GstClockTime longest);
