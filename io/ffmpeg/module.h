/* The module that reads, with FFmpeg's libraries, what io/reader does not read itself. Those bring
 * over a hundred other libraries with them, so the module is loaded only when a file needs it. */
#pragma once

#include <pthread.h>

#include "io/reader/decoder.h"

/* For a format that it does not know, it returns NULL and no error. */
typedef SpecReader *(*SpecFfmpegOpenFunc) (SpecBytes *bytes, GError **error);

/* The module's only symbol. It is called once, under `lock`. A fork waits for that lock, so it is
 * held while FFmpeg sets up what the whole process shares. No bytes may be read under it: the
 * caller's functions may need a lock that a forking thread holds, such as Python's. The log
 * callback may be set if nothing else in the process had loaded FFmpeg. */
__attribute__ ((visibility ("default"))) SpecFfmpegOpenFunc spec_ffmpeg_module_start (
    pthread_mutex_t *lock, gboolean may_set_log_callback);
