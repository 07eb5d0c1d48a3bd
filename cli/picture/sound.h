/* Changes the audio on its way into a video. */
#pragma once

#include <gst/gst.h>

/* Moves the timestamps of the audio that passes the source pad `pad`, so that it starts with its
 * segment and no gap lasts longer than `longest`. The buffers keep their dates. A
 * deployment's video would otherwise stand still for minutes or days. */
void spec_picture_shorten_gaps (GstPad *pad, GstClockTime longest);

/* Turns the audio that passes the source pad `pad` into the mean of its channels. audioconvert
 * cannot do that, since it crashes on 64 channels or more. */
void spec_picture_mix_to_mono (GstPad *pad);
