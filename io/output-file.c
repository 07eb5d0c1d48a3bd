#include "io/output-file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define DRAFT_ENDING ".gpuspectrogram-draft"
#define MOST_LINKS 40

/* The lock covers one byte far beyond the data, because on SMB a lock keeps readers out too. It
 * belongs to the open file and not to the process, so it also parts two writers in one process. */
#define LOCK(type) (&(struct flock){.l_type = (type), .l_start = (off_t) 1 << 62, .l_len = 1})

G_DEFINE_QUARK (gpuspectrogram_output_error, spec_output_error)

static gboolean
fail_with (const SpecOutputFile *file, SpecOutputError code, const char *why, GError **error)
{
  g_autofree char *name = g_filename_display_name (file->name);
  g_set_error (error, SPEC_OUTPUT_ERROR, code, "Could not write \"%s\": %s.", name, why);
  return FALSE;
}

gboolean
spec_output_file_fail (const SpecOutputFile *file, SpecOutputError code, GError **error)
{
  const gboolean full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
  return fail_with (file, full ? SPEC_OUTPUT_ERROR_NO_SPACE : code, g_strerror (errno), error);
}

gboolean
spec_output_file_refuse (const SpecOutputFile *file, const char *description, GError **error)
{
  g_autofree char *why = g_strdup_printf (
      "it exists and is not %s, so it is kept. Choose another name, or remove it", description);
  return fail_with (file, SPEC_OUTPUT_ERROR_OPEN, why, error);
}

static gboolean
refuse_busy (const SpecOutputFile *file, GError **error)
{
  return fail_with (file, SPEC_OUTPUT_ERROR_BUSY,
      "another command or pipeline is writing it. Give each an output of its own", error);
}

/* Unlike realpath (), this also follows a link to a file that is still to be made. */
static char *
follow_links (const char *name)
{
  char *path = g_strdup (name);
  char *target = NULL;
  for (guint i = 0; i < MOST_LINKS && (target = g_file_read_link (path, NULL)); i++) {
    g_autofree char *folder = g_path_get_dirname (path);
    g_free (path);
    path = g_build_filename (g_path_is_absolute (target) ? "" : folder, target, NULL);
    g_free (target);
  }
  return path;
}

void
spec_output_file_init (SpecOutputFile *file, const char *name, SpecOutputMode mode)
{
  char *path = mode == SPEC_OUTPUT_DERIVED ? g_strdup (name) : follow_links (name);
  const char *slash = strrchr (path, '/');
  const char *base = slash ? slash + 1 : path;
  g_autofree char *folder = g_strndup (path, base - path);
  g_autofree char *hash = strlen (base) + sizeof DRAFT_ENDING > NAME_MAX
      ? g_compute_checksum_for_string (G_CHECKSUM_SHA1, base, -1)
      : NULL;
  *file = (SpecOutputFile){mode, g_strdup (name), path,
      g_strconcat (folder, ".", hash ? hash : base, DRAFT_ENDING, NULL), .fd = -1};
}

void
spec_output_file_close (SpecOutputFile *file)
{
  if (file->is_draft)
    unlink (file->draft_path);
  /* Closing alone would leave the lock with any child that the application has forked. */
  if (file->fd >= 0 && file->mode == SPEC_OUTPUT_NAMED)
    fcntl (file->fd, F_OFD_SETLK, LOCK (F_UNLCK));
  if (file->fd >= 0)
    close (file->fd);
  file->fd = -1;
  file->is_draft = FALSE;
}

void
spec_output_file_clear (SpecOutputFile *file)
{
  if (file->name)
    spec_output_file_close (file);
  g_clear_pointer (&file->name, g_free);
  g_clear_pointer (&file->path, g_free);
  g_clear_pointer (&file->draft_path, g_free);
}

static gboolean
check_contents (SpecOutputFile *file, int fd, const SpecFileKind *kind, GError **error)
{
  struct flock *holder = LOCK (F_RDLCK);
  if (file->mode != SPEC_OUTPUT_SHARED && fcntl (fd, F_OFD_GETLK, holder) == 0 &&
      holder->l_type != F_UNLCK)
    return refuse_busy (file, error);
  if (file->found.st_size == 0)
    return TRUE;

  const gsize wanted = MIN ((gsize) file->found.st_size, kind->start_bytes);
  g_autofree char *start = g_malloc (wanted);
  const gssize size = read (fd, start, wanted);
  if (size < 0)
    return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_OPEN, error);
  g_autoptr (GRegex) pattern = g_regex_new (kind->pattern, G_REGEX_RAW, 0, NULL);
  return g_regex_match_full (pattern, start, size, 0, 0, NULL, NULL) ||
      spec_output_file_refuse (file, kind->description, error);
}

/* Looks at what the name leads to, but not into it. */
static gboolean
check_type (SpecOutputFile *file, GError **error)
{
  if (stat (file->name, &file->found) != 0) {
    file->found = (struct stat){0};
    return errno == ENOENT || spec_output_file_fail (file, SPEC_OUTPUT_ERROR_OPEN, error);
  }
  return S_ISREG (file->found.st_mode) ||
      fail_with (file, SPEC_OUTPUT_ERROR_OPEN,
          "it is a folder, pipe or device, and a regular file is needed", error);
}

gboolean
spec_output_file_check (SpecOutputFile *file, const SpecFileKind *kind, GError **error)
{
  if (!check_type (file, error))
    return FALSE;
  if (!file->found.st_mode)
    return TRUE;
  /* A rename would pass over the protection of a read-only file. */
  const gboolean writable = faccessat (AT_FDCWD, file->path, W_OK, AT_EACCESS) == 0 ||
      g_file_test (file->path, G_FILE_TEST_IS_SYMLINK);
  const int fd = writable ? open (file->path, O_RDONLY | O_CLOEXEC) : -1;
  if (fd < 0)
    return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_OPEN, error);
  const gboolean replaceable = check_contents (file, fd, kind, error);
  close (fd);
  return replaceable;
}

/* The new file gets the earlier one's permissions and group, as far as this user may give them. */
static void
inherit_access (const SpecOutputFile *file)
{
  if (file->found.st_mode) {
    G_GNUC_UNUSED const int ignored = fchown (file->fd, (uid_t) -1, file->found.st_gid);
    fchmod (file->fd, (file->found.st_mode & ACCESSPERMS) | S_IWUSR);
  }
}

static int
open_draft (const SpecOutputFile *file, int flags)
{
  flags |= O_RDWR | O_CLOEXEC | O_NOFOLLOW;
  const int fd = open (file->draft_path, flags, 0666);
  if (fd >= 0 || errno != ENOENT || file->mode != SPEC_OUTPUT_DERIVED)
    return fd;
  g_autofree char *folder = g_path_get_dirname (file->path);
  return g_mkdir_with_parents (folder, 0777) == 0 ? open (file->draft_path, flags, 0666) : -1;
}

/* Fails only if another writer holds the lock. */
static gboolean
take_lock (const SpecOutputFile *file, int fd)
{
  const int command = file->mode == SPEC_OUTPUT_SHARED ? F_OFD_SETLKW : F_OFD_SETLK;
  return TEMP_FAILURE_RETRY (fcntl (fd, command, LOCK (F_WRLCK))) == 0 ||
      (errno != EAGAIN && errno != EACCES);
}

/* Between opening a draft and locking it, its maker may have renamed it, and anybody may have
 * removed it as a leftover. */
static gboolean
is_still_draft (const SpecOutputFile *file, int fd, gboolean is_ours)
{
  struct stat locked;
  struct stat named;
  return fstat (fd, &locked) == 0 &&
      ((is_ours && locked.st_nlink > 0) ||
          (lstat (file->draft_path, &named) == 0 && named.st_ino == locked.st_ino));
}

gboolean
spec_output_file_begin (SpecOutputFile *file, GError **error)
{
  for (gboolean usable = TRUE; usable;) {
    int fd = open_draft (file, O_CREAT | O_EXCL);
    const gboolean is_ours = fd >= 0;
    if (!is_ours && errno == EEXIST && (fd = open_draft (file, 0)) < 0 && errno == ENOENT)
      continue;
    if (fd < 0)
      return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_OPEN, error);

    usable = take_lock (file, fd) || refuse_busy (file, error);
    if (usable && is_still_draft (file, fd, is_ours)) {
      if (is_ours) {
        file->fd = fd;
        file->is_draft = TRUE;
        inherit_access (file);
        return TRUE;
      }
      usable = unlink (file->draft_path) == 0 ||
          spec_output_file_fail (file, SPEC_OUTPUT_ERROR_OPEN, error);
    }
    close (fd);
  }
  return FALSE;
}

gboolean
spec_output_file_claim (SpecOutputFile *file, const SpecFileKind *kind, GError **error)
{
  /* A user may name a device, beside which no draft belongs. */
  if ((file->mode == SPEC_OUTPUT_NAMED && !check_type (file, error)) ||
      !spec_output_file_begin (file, error) || !spec_output_file_check (file, kind, error))
    return FALSE;
  inherit_access (file);
  return TRUE;
}

gboolean
spec_output_file_write (
    SpecOutputFile *file, const void *data, gsize size, guint64 *offset, GError **error)
{
  for (gsize done = 0; done < size;) {
    const gssize written = TEMP_FAILURE_RETRY (
        pwrite (file->fd, (const guint8 *) data + done, size - done, (off_t) *offset));
    if (written < 0)
      return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_WRITE, error);
    done += written;
    *offset += written;
  }
  return TRUE;
}

gboolean
spec_output_file_try_create (const SpecOutputFile *file, const GString *text)
{
  g_autofree char *folder = g_path_get_dirname (file->path);
  const int fd = open (folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (fd < 0)
    return FALSE;
  g_autofree char *nameless = g_strdup_printf ("/proc/self/fd/%d", fd);
  const gboolean created = write (fd, text->str, text->len) == (gssize) text->len &&
      linkat (AT_FDCWD, nameless, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0;
  close (fd);
  return created;
}

gboolean
spec_output_file_draft_text (SpecOutputFile *file, const GString *text, GError **error)
{
  file->fd = open_draft (file, O_CREAT | O_TRUNC);
  if (file->fd < 0)
    return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_OPEN, error);
  file->is_draft = TRUE;
  inherit_access (file);
  return spec_output_file_write (file, text->str, text->len, &(guint64){0}, error) &&
      (!file->is_durable || spec_output_file_flush (file, error)) &&
      (close (g_steal_fd (&file->fd)) == 0 ||
          spec_output_file_fail (file, SPEC_OUTPUT_ERROR_WRITE, error));
}

/* Some file systems have nothing to sync. */
static gboolean
sync_to_disk (const SpecOutputFile *file, int fd, GError **error)
{
  return fsync (fd) == 0 || errno == EINVAL ||
      spec_output_file_fail (file, SPEC_OUTPUT_ERROR_WRITE, error);
}

/* A name is on the disk only once its folder is. A folder that may not be read cannot be synced. */
static gboolean
sync_folder (const SpecOutputFile *file, GError **error)
{
  g_autofree char *folder = g_path_get_dirname (file->path);
  const int fd = open (folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (fd < 0)
    return TRUE;
  const gboolean synced = sync_to_disk (file, fd, error);
  close (fd);
  return synced;
}

/* Any close () sends NFS its pending writes, and unlike fsync () costs nothing on a local disk. */
gboolean
spec_output_file_flush (SpecOutputFile *file, GError **error)
{
  if (file->is_durable)
    return sync_to_disk (file, file->fd, error);
  const int copy = fcntl (file->fd, F_DUPFD_CLOEXEC, 0);
  return (copy >= 0 && close (copy) == 0) ||
      spec_output_file_fail (file, SPEC_OUTPUT_ERROR_WRITE, error);
}

gboolean
spec_output_file_publish (SpecOutputFile *file, GError **error)
{
  if (file->is_draft && rename (file->draft_path, file->path) != 0)
    return spec_output_file_fail (file, SPEC_OUTPUT_ERROR_WRITE, error);
  file->is_draft = FALSE;
  return !file->is_durable || sync_folder (file, error);
}
