/* The module that reads, with FFmpeg's libraries, what io/reader does not read itself. Those bring
 * over a hundred other libraries with them, so the module is loaded only when a file needs it. */
#pragma once

#include <pthread.h>

#include "io/reader/decoder.h"

typedef struct {
  /* Is called once, under `fork_lock`. A fork waits for that lock, so it is held while FFmpeg sets
   * up what the whole process shares. No bytes may be read under it: the caller's functions may
   * need a lock that a forking thread holds, such as Python's. The log callback may be set if
   * nothing else in the process had loaded FFmpeg. */
  void (*start) (pthread_mutex_t *fork_lock, gboolean may_set_log_callback);
  /* For a format that it does not know, it returns NULL and no error. */
  SpecReader *(*open) (SpecBytes *bytes, GError **error);
} SpecFfmpegModule;

/* The module's only symbol. */
__attribute__ ((visibility ("default"))) extern const SpecFfmpegModule spec_ffmpeg_module;
