/* Finds and loads the module in io/ffmpeg. */
#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include "io/ffmpeg/module.h"
#include "io/reader/ffmpeg-config.h"

#define LONGEST_FORK_WAIT_SECONDS 5

static pthread_mutex_t fork_lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local gboolean fork_has_lock;

/* A child must not inherit half-loaded libraries. The wait has a limit because, before glibc 2.36,
 * a library that registers a fork handler as it loads waits for this fork in turn. */
static void
before_fork (void)
{
  const struct timespec deadline = {.tv_sec = time (NULL) + LONGEST_FORK_WAIT_SECONDS};
  fork_has_lock = pthread_mutex_timedlock (&fork_lock, &deadline) == 0;
}

static void
after_fork (void)
{
  if (fork_has_lock)
    pthread_mutex_unlock (&fork_lock);
}

static void
after_fork_in_child (void)
{
  after_fork ();
  pthread_mutex_init (&fork_lock, NULL);
}

__attribute__ ((constructor)) static void
watch_forks (void)
{
  pthread_atfork (before_fork, after_fork, after_fork_in_child);
}

/* The folders count from the program or library that holds this code, as its RUNPATH would if
 * sanitizers did not hide that from dlopen(). They lead out of its own folder, so a module there
 * must belong to that file's owner or to root. */
static char *
find_module (void)
{
  Dl_info info;
  struct link_map *object = NULL;
  dladdr1 (&fork_lock, &info, (void **) &object, RTLD_DL_LINKMAP);
  g_autofree char *own =
      realpath (object && *object->l_name ? object->l_name : "/proc/self/exe", NULL);
  struct stat own_status, status;
  if (!own || stat (own, &own_status) != 0)
    return NULL;
  g_autofree char *own_folder = g_path_get_dirname (own);
  g_auto (GStrv) folders = g_strsplit (MODULE_FOLDERS, ":", -1);
  for (char **folder = folders; *folder; folder++) {
    g_autofree char *path = g_build_filename (
        g_path_is_absolute (*folder) ? "" : own_folder, *folder, MODULE_NAME, NULL);
    if (stat (path, &status) == 0 && (status.st_uid == own_status.st_uid || status.st_uid == 0))
      return g_steal_pointer (&path);
  }
  return NULL;
}

/* Under the fork lock, and constant once the module is loaded. */
static SpecFfmpegOpenFunc open_in_module;

static char *
load_locked (void)
{
  g_autofree char *path = find_module ();
  if (!path)
    return g_strdup ("gpuspectrogram's FFmpeg module is missing. Install libavformat-dev and "
                     "build gpuspectrogram from source, or convert the file to FLAC or WAV.");
  const gboolean is_first_user = !dlopen (AVUTIL_NAME, RTLD_LAZY | RTLD_NOLOAD);
  void *library = dlopen (path, RTLD_NOW | RTLD_LOCAL);
  __typeof__ (spec_ffmpeg_module_start) *start =
      library ? dlsym (library, G_STRINGIFY (spec_ffmpeg_module_start)) : NULL;
  if (!start)
    return g_strdup_printf (
        "FFmpeg's libraries cannot be loaded (%s). Install the package ffmpeg.", dlerror ());
  open_in_module = start (&fork_lock, is_first_user);
  return NULL;
}

char *
spec_reader_load_ffmpeg (void)
{
  pthread_mutex_lock (&fork_lock);
  char *problem = open_in_module ? NULL : load_locked ();
  pthread_mutex_unlock (&fork_lock);
  return problem;
}

SpecReader *
spec_ffmpeg_open (SpecBytes *bytes, GError **error)
{
  g_autofree char *problem = spec_reader_load_ffmpeg ();
  if (problem)
    return spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_UNKNOWN_FORMAT,
        "is not audio in a format that can be read without FFmpeg, and %s", problem);
  GError *cause = NULL;
  SpecReader *reader = open_in_module (bytes, &cause);
  if (cause)
    g_propagate_error (error, cause);
  else if (!reader)
    spec_reader_refuse (spec_bytes_get_name (bytes), error, SPEC_READER_ERROR_UNKNOWN_FORMAT,
        "is not audio in any known format. For bare samples, set {--raw-format} and "
        "{--sample-rate}, and {--channels} if there are several.");
  return reader;
}
