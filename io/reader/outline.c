/* Tells where a recording's samples lie, without decoding them. The usual reads do that, from an
 * outline of each file: a reader that has the file's runs and length, and gives no values. */
#include "io/reader/decoder.h"

static gint64
count_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  return CLAMP (reader->length - reader->position, 0, most);
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  return MIN (position, reader->length);
}

/* A file that states no length is read through. */
gboolean
spec_outline_take (SpecOutline *outline, SpecReader *file, GError **error)
{
  const gint64 stated = spec_reader_get_length (file);
  if (stated < 0 && !spec_reader_seek (file, G_MAXINT64, error))
    return FALSE;
  *outline = (SpecOutline){file->runs ? g_array_ref (file->runs) : NULL,
      stated < 0 ? file->position : file->length, stated < 0 ? spec_reader_tell (file) : stated};
  return TRUE;
}

SpecReader *
spec_outline_open (const SpecOutline *outline, const SpecReaderInfo *info)
{
  static const SpecReaderClass klass = {.read = count_samples, .seek = seek};
  static const SpecReaderOptions never_interrupted = {0};
  SpecReader *reader = spec_reader_new (&klass, sizeof (SpecReader), NULL);
  reader->info = *info;
  reader->folder_options = &never_interrupted;
  reader->runs = outline->runs ? g_array_ref (outline->runs) : NULL;
  reader->length = outline->stored_samples;
  reader->run.center_frequency = info->center_frequency;
  return reader;
}

GArray *
spec_reader_list_stretches (SpecReader *self, GError **error)
{
  g_autoptr (SpecReader) stand_in = NULL;
  if (self->bytes) {
    SpecOutline outline;
    if (!spec_outline_take (&outline, self, error))
      return NULL;
    stand_in = spec_outline_open (&outline, &self->info);
    self = stand_in;
    g_clear_pointer (&outline.runs, g_array_unref);
  } else if (!spec_reader_seek (self, 0, error)) {
    return NULL;
  }
  g_autoptr (GArray) stretches = g_array_new (FALSE, FALSE, sizeof (SpecStretch));
  SpecStretch stretch;
  while ((stretch.count = spec_reader_read (self, NULL, G_MAXINT64, &stretch.place, error)) > 0) {
    stretch.path = self->latest_path;
    g_array_append_val (stretches, stretch);
  }
  return stretch.count == 0 ? g_steal_pointer (&stretches) : NULL;
}
