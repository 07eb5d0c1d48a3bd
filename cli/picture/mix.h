/* Mixes a video's sound down. audioconvert cannot, since it crashes on 64 channels or more. */
#pragma once

#include <gst/gst.h>

/* Turns the audio that passes the source pad `pad` into the mean of its channels. */
void spec_picture_mix_to_mono (GstPad *pad);
