/* "silentsink": an audio sink with a ring buffer and a clock, like a sound card's, but no device.
 */
#pragma once

void register_silent_sink (void);
