#include "io/reader/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define SMALL_WINDOW 4096 /* enough for most headers */
#define WINDOW (64 * 1024)
#define PIPE_HISTORY (4 * 1024 * 1024)
#define PIPE_CAPACITY (1024 * 1024)
#define INTERRUPT_CHECK_MS 50

struct SpecBytes {
  char *name;
  int fd; /* -1 while the caller's function gives the bytes */
  gint64 size;
  SpecReaderOptions caller; /* only its callbacks and their data */

  /* A copy of the bytes from window_start on. A pipe has been read to the window's end. */
  GByteArray *window;
  gint64 window_start;
  gint64 pipe_offset; /* how much of a pipe has been read */
  gboolean pipe_ended;
  GError *error;
};

static void
keep_error (SpecBytes *self, SpecReaderError code, const char *cause)
{
  if (!self->error)
    self->error = g_error_new (SPEC_READER_ERROR, code, "Cannot read %s: %s.", self->name, cause);
}

gboolean
spec_bytes_has_error (SpecBytes *self)
{
  return self->error != NULL;
}

gboolean
spec_bytes_take_error (SpecBytes *self, GError **error)
{
  if (!self->error)
    return FALSE;
  g_clear_error (error);
  g_propagate_error (error, g_steal_pointer (&self->error));
  return TRUE;
}

static SpecBytes *
new_bytes (const char *name, int fd, gint64 size, const SpecReaderOptions *options)
{
  SpecBytes *self = g_rc_box_new (SpecBytes);
  *self = (SpecBytes){.name = g_strdup (name),
      .fd = fd,
      .size = size,
      .caller = {.data = options->data,
          .read = options->read,
          .is_interrupted = options->is_interrupted},
      .window = g_byte_array_new ()};
  return self;
}

SpecBytes *
spec_bytes_open (const char *location, const SpecReaderOptions *options, GError **error)
{
  if (options->read) {
    g_autofree char *name = g_filename_display_name (location);
    return new_bytes (name, -1, MAX (options->size, -1), options);
  }
  const gboolean is_stdin = g_str_equal (location, "-");
  g_autofree char *name =
      is_stdin ? g_strdup ("standard input") : g_filename_display_name (location);
  /* Without O_NONBLOCK, opening a FIFO waits for its writer and cannot be interrupted. */
  const int fd = is_stdin ? fcntl (STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                          : open (location, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status;
  if (fd < 0 || fstat (fd, &status) != 0) {
    const int cause = errno;
    g_set_error (error, SPEC_READER_ERROR,
        cause == ENOENT ? SPEC_READER_ERROR_NOT_FOUND : SPEC_READER_ERROR_SYSTEM,
        "Cannot open %s: %s.", name, g_strerror (cause));
    if (fd >= 0)
      close (fd);
    return NULL;
  }
  if (S_ISFIFO (status.st_mode))
    fcntl (fd, F_SETPIPE_SZ, PIPE_CAPACITY);
  return new_bytes (name, fd, S_ISREG (status.st_mode) ? status.st_size : -1, options);
}

SpecBytes *
spec_bytes_ref (SpecBytes *self)
{
  return g_rc_box_acquire (self);
}

static void
finalize (gpointer data)
{
  SpecBytes *self = data;
  if (self->fd >= 0)
    close (self->fd);
  g_byte_array_unref (self->window);
  g_clear_error (&self->error);
  g_free (self->name);
}

void
spec_bytes_unref (SpecBytes *self)
{
  g_rc_box_release_full (self, finalize);
}

const char *
spec_bytes_get_name (const SpecBytes *self)
{
  return self->name;
}

gboolean
spec_bytes_is_interrupted (const SpecBytes *self)
{
  return self->caller.is_interrupted && self->caller.is_interrupted (self->caller.data);
}

gint64
spec_bytes_get_size (const SpecBytes *self)
{
  return self->size;
}

/* One read from the caller's function or from the system. A failure is kept, and returns -1. */
static gssize
read_once (SpecBytes *self, gint64 offset, guint8 *out, gsize count)
{
  const gboolean is_pipe = self->size < 0;
  const char *cause = NULL;
  while (!cause && !spec_bytes_is_interrupted (self)) {
    if (is_pipe && !self->caller.read &&
        poll (&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, INTERRUPT_CHECK_MS) <= 0)
      continue;
    const gssize got = self->caller.read ? self->caller.read (self->caller.data, offset, out, count)
        : is_pipe                        ? read (self->fd, out, count)
                                         : pread (self->fd, out, count, offset);
    if (got >= 0 && (gsize) got <= count)
      return got;
    if (self->caller.read)
      cause = "the function that reads it failed";
    else if (errno != EINTR && errno != EAGAIN)
      cause = g_strerror (errno);
  }
  if (!cause || spec_bytes_is_interrupted (self))
    keep_error (self, SPEC_READER_ERROR_INTERRUPTED, "reading was interrupted");
  else
    keep_error (self, SPEC_READER_ERROR_SYSTEM, cause);
  return -1;
}

static gsize
read_file (SpecBytes *self, gint64 offset, guint8 *out, gsize count)
{
  const gsize wanted = CLAMP (self->size - offset, 0, (gint64) count);
  gsize done = 0;
  while (done < wanted) {
    const gssize got = read_once (self, offset + done, out + done, wanted - done);
    if (got == 0)
      keep_error (self, SPEC_READER_ERROR_SYSTEM, "it shrank while it was read");
    if (got <= 0)
      break;
    done += got;
  }
  return done;
}

/* Waits for at least one byte. Returns 0 at the end. */
static gsize
read_pipe (SpecBytes *self, guint8 *out, gsize count)
{
  if (self->pipe_ended)
    return 0;
  const gssize got = read_once (self, self->pipe_offset, out, count);
  self->pipe_offset += MAX (got, 0);
  self->pipe_ended = got == 0 || (got < 0 && !spec_bytes_is_interrupted (self));
  return MAX (got, 0);
}

static gint64
window_end (const SpecBytes *self)
{
  return self->window_start + self->window->len;
}

static void
extend_pipe_window (SpecBytes *self, gint64 end)
{
  GByteArray *window = self->window;
  for (gsize got = 1; got > 0 && window_end (self) < end;) {
    if (window->len >= 2 * PIPE_HISTORY) {
      self->window_start += window->len - PIPE_HISTORY;
      g_byte_array_remove_range (window, 0, window->len - PIPE_HISTORY);
    }
    const guint held = window->len;
    g_byte_array_set_size (window, held + WINDOW);
    got = read_pipe (self, window->data + held, WINDOW);
    g_byte_array_set_size (window, held + got);
  }
}

/* Brings the bytes into the window, and returns how many of them there are. */
static gsize
load (SpecBytes *self, gint64 offset, gsize count)
{
  if (offset >= self->window_start && offset <= window_end (self) - (gint64) count)
    return count;
  if (offset < 0 || offset > G_MAXINT64 / 2 || (self->size >= 0 && offset >= self->size))
    return 0;

  if (self->size >= 0) {
    /* Reading far ahead pays only while the file is read in order. */
    const gboolean follows =
        offset > self->window_start && offset < window_end (self) + SMALL_WINDOW;
    g_byte_array_set_size (self->window, MAX (count, follows ? WINDOW : SMALL_WINDOW));
    self->window_start = offset;
    g_byte_array_set_size (
        self->window, read_file (self, offset, self->window->data, self->window->len));
  } else if (offset >= self->window_start) {
    extend_pipe_window (self, offset + count);
  } else {
    keep_error (self, SPEC_READER_ERROR_SYSTEM, "a pipe cannot go back, so save it to a file");
    return 0;
  }
  return CLAMP (window_end (self) - offset, 0, (gint64) count);
}

const guint8 *
spec_bytes_peek (SpecBytes *self, gint64 offset, gsize count)
{
  if (count == 0)
    return (const guint8 *) "";
  if (load (self, offset, count) < count)
    return NULL;
  return self->window->data + (offset - self->window_start);
}

gboolean
spec_bytes_match (SpecBytes *self, gint64 offset, const char *text)
{
  const guint8 *bytes = spec_bytes_peek (self, offset, strlen (text));
  return bytes && memcmp (bytes, text, strlen (text)) == 0;
}

gsize
spec_bytes_read (SpecBytes *self, gint64 offset, void *out, gsize count)
{
  if (self->size >= 0 && offset >= 0 && count > SMALL_WINDOW)
    return read_file (self, offset, out, count);

  gsize done = 0;
  for (gsize got; done < count && (got = load (self, offset + done, MIN (count - done, WINDOW)));) {
    memcpy ((guint8 *) out + done, spec_bytes_peek (self, offset + done, got), got);
    done += got;
  }
  return done;
}

gsize
spec_bytes_read_ready (SpecBytes *self, gint64 offset, void *out, gsize count, gsize unit)
{
  if (self->size >= 0 || offset < self->window_start)
    return spec_bytes_read (self, offset, out, count);

  extend_pipe_window (self, offset);
  const gint64 held = window_end (self) - offset;
  if (held != 0) {
    const gsize units = (MAX (held, 1) + unit - 1) / unit;
    return spec_bytes_read (self, offset, out, MIN (count, units * unit));
  }

  gsize done = 0;
  for (gsize got = 1; got > 0 && done < count && (done == 0 || done % unit != 0); done += got)
    got = read_pipe (self, (guint8 *) out + done, done ? unit - done % unit : count);
  g_byte_array_set_size (self->window, 0);
  self->window_start = offset + done;
  return done;
}

static gboolean
write_all (int fd, const guint8 *data, gsize count)
{
  for (gsize done = 0; done < count;) {
    const gssize written = write (fd, data + done, count - done);
    if (written < 0 && errno != EINTR)
      return FALSE;
    done += MAX (written, 0);
  }
  return TRUE;
}

void
spec_bytes_make_seekable (SpecBytes *self)
{
  if (self->size >= 0)
    return;
  g_autofree char *path = g_build_filename (g_get_tmp_dir (), "gpuspectrogram-XXXXXX", NULL);
  g_autofree guint8 *block = g_malloc (WINDOW);
  const int fd = g_mkstemp_full (path, O_RDWR | O_CLOEXEC, 0600);
  gboolean written = fd >= 0 && g_unlink (path) == 0;
  gint64 size = 0;
  for (gsize got; written && (got = spec_bytes_read_ready (self, size, block, WINDOW, 1));) {
    written = write_all (fd, block, got);
    size += got;
  }
  if (!written) {
    g_autofree char *cause = g_strdup_printf (
        "its format needs a temporary copy in %s (%s)", g_get_tmp_dir (), g_strerror (errno));
    keep_error (self, SPEC_READER_ERROR_SYSTEM, cause);
  }
  if (fd >= 0) {
    if (self->fd >= 0)
      close (self->fd);
    self->caller.read = NULL;
    self->fd = fd;
    self->size = written ? size : 0;
  }
}
