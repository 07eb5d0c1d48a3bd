/* The module that reads, with FFmpeg's libraries, what io/reader does not read itself. Those bring
 * over a hundred other libraries with them, so the module is loaded only when a file needs it. */
#pragma once

#include <pthread.h>

#include "io/reader/decoder.h"

typedef struct {
  /* A fork waits for this. It is held while FFmpeg sets up what the whole process shares. */
  pthread_mutex_t *fork_lock;
  /* Nothing else in the process had loaded FFmpeg, so nobody's log callback is in the way. */
  gboolean may_set_log_callback;
} SpecFfmpegHost;

/* The module's only symbol. For a format that it does not know, it returns NULL and no error. */
__attribute__ ((visibility ("default"))) SpecReader *spec_ffmpeg_module_open (
    SpecBytes *bytes, const SpecFfmpegHost *host, GError **error);
