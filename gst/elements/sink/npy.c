#include "gst/elements/sink/npy.h"

#include <unistd.h>

#include "gst/elements/sink/foreign.h"
#include "gst/elements/sink/io.h"

/* The magic, version 1.0, and the length of the rest of the header. */
static const char preamble[] = {
    '\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, SPEC_NPY_HEADER_BYTES - 10, 0};

static const struct {
  const char *name;
  const char *code;
  gsize bytes;
} types[] = {
    [SPEC_TYPE_FLOAT32] = {"float32", "f4", 4},
    [SPEC_TYPE_COMPLEX64] = {"complex64", "c8", 8},
    [SPEC_TYPE_FLOAT16] = {"float16", "f2", 2},
};

struct SpecNpy {
  char *path;
  int fd;
  SpecRowShape shape;
  gsize row_bytes;
  guint64 rows;
};

static char *
join_sizes (const SpecRowShape *shape)
{
  GString *text = g_string_new (NULL);
  for (guint i = 0; i < shape->rank; i++)
    g_string_append_printf (text, "%s%u", i ? ", " : "", shape->sizes[i]);
  return g_string_free (text, FALSE);
}

char *
spec_row_shape_to_string (const SpecRowShape *shape)
{
  g_autofree char *sizes = join_sizes (shape);
  return g_strdup_printf ("(%s) %s", sizes, types[shape->type].name);
}

static gboolean
has_our_header (const char *start, gsize size)
{
  return size >= SPEC_NPY_HEADER_BYTES && memcmp (start, preamble, sizeof preamble) == 0 &&
      g_regex_match_simple ("^{'descr': '<(f2|f4|c8)', 'fortran_order': False, "
                            "'shape': \\(\\d+(, \\d+){2,3}\\), }",
          start + sizeof preamble, G_REGEX_RAW, 0);
}

gboolean
spec_npy_check_replaceable (const char *path, gboolean *holds_data, GError **error)
{
  return spec_check_replaceable (path, has_our_header, "an array of spectra", holds_data, error);
}

SpecNpy *
spec_npy_new_for_fd (int fd, const char *path)
{
  SpecNpy *npy = g_new0 (SpecNpy, 1);
  npy->path = g_strdup (path);
  npy->fd = fd;
  return npy;
}

SpecNpy *
spec_npy_open (const char *path, GError **error)
{
  const int fd = spec_io_open (path, error);
  return fd < 0 ? NULL : spec_npy_new_for_fd (fd, path);
}

void
spec_npy_close (SpecNpy *npy)
{
  close (npy->fd);
  g_free (npy->path);
  g_free (npy);
}

char *
spec_array_shape_to_string (guint64 rows, const SpecRowShape *shape)
{
  g_autofree char *sizes = join_sizes (shape);
  return g_strdup_printf ("(%" G_GUINT64_FORMAT ", %s)", rows, sizes);
}

/* The header has room for any shape, and is one write to one page, which a kill cannot split. */
static gboolean
write_header (const SpecNpy *npy)
{
  g_autofree char *shape = spec_array_shape_to_string (npy->rows, &npy->shape);
  g_autofree char *fields =
      g_strdup_printf ("{'descr': '<%s', 'fortran_order': False, 'shape': %s, }",
          types[npy->shape.type].code, shape);

  char header[SPEC_NPY_HEADER_BYTES + 1];
  const int room = SPEC_NPY_HEADER_BYTES - sizeof preamble;
  memcpy (header, preamble, sizeof preamble);
  g_snprintf (header + sizeof preamble, room + 1, "%-*s\n", room - 1, fields);
  return spec_io_write (npy->fd, header, SPEC_NPY_HEADER_BYTES, 0) == SPEC_NPY_HEADER_BYTES;
}

guint64
spec_npy_get_bytes (const SpecNpy *npy)
{
  return SPEC_NPY_HEADER_BYTES + npy->rows * npy->row_bytes;
}

static gboolean
end_at_last_row (const SpecNpy *npy)
{
  return write_header (npy) && ftruncate (npy->fd, (off_t) spec_npy_get_bytes (npy)) == 0;
}

gboolean
spec_npy_reset (SpecNpy *npy, const SpecRowShape *shape, GError **error)
{
  npy->shape = *shape;
  npy->rows = 0;
  npy->row_bytes = types[shape->type].bytes;
  for (guint i = 0; i < shape->rank; i++)
    npy->row_bytes *= shape->sizes[i];
  return end_at_last_row (npy) || spec_io_fail (npy->path, GST_RESOURCE_ERROR_WRITE, error);
}

gboolean
spec_npy_append (SpecNpy *npy, const void *rows, gsize count, GError **error)
{
  const gsize size = count * npy->row_bytes;
  const gsize written = spec_io_write (npy->fd, rows, size, spec_npy_get_bytes (npy));
  npy->rows += written / npy->row_bytes;
  if (written == size && write_header (npy))
    return TRUE;
  spec_io_fail (npy->path, GST_RESOURCE_ERROR_WRITE, error);
  end_at_last_row (npy);
  return FALSE;
}

gboolean
spec_npy_flush (SpecNpy *npy, GError **error)
{
  return spec_io_flush (npy->fd, npy->path, error);
}

guint64
spec_npy_get_rows (const SpecNpy *npy)
{
  return npy->rows;
}
