/* Reads a folder as one recorder's deployment, with one file open at a time. */
#include "io/reader/listing.h"
#include "io/reader/times.h"

/* Names and most metadata give whole seconds, so a smaller step is no gap or overlap. */
#define TOLERANCE SPEC_SECOND

typedef struct {
  SpecReader reader;
  SpecReaderOptions options;
  GArray *files;
  guint index;         /* of the file that is open, or is next */
  SpecReader *file;    /* NULL between files */
  GHashTable *told;    /* the warnings that were passed on, since a seek may repeat them */
  gboolean lost_audio; /* since the last sample that was read */
} Folder;

static SpecListedFile *
get_file (const Folder *self, guint index)
{
  return &g_array_index (self->files, SpecListedFile, index);
}

static gint64
get_end (const SpecListedFile *file)
{
  return file->position + MAX (file->length - file->skipped, 0);
}

static gint64
add_samples (gint64 utc, gint64 samples, guint rate)
{
  const gint64 sum = spec_utc_add_samples (utc, samples, rate);
  return sum == SPEC_NO_UTC ? G_MAXINT64 : sum;
}

/* Works out a file's place from that of the one before it. */
static void
place (Folder *self, guint index)
{
  SpecListedFile *file = get_file (self, index);
  const guint rate = file->info.rate;
  const gint64 start = file->info.start_utc;
  file->position = index > 0 ? MIN (get_end (file - 1), G_MAXINT64 / 4) : 0;
  file->skipped = 0;
  file->utc = start;
  if (index == 0 || start == SPEC_NO_UTC)
    return;

  const SpecListedFile *last = file - 1;
  const gint64 last_end = add_samples (last->info.start_utc, last->length, rate);
  const gint64 counted = add_samples (last->utc, get_end (last) - last->position, rate);
  file->covered_until = MAX (last->covered_until, last_end);
  file->covered_by = last_end >= last->covered_until ? last->name : last->covered_by;
  const gint64 step = start - file->covered_until;
  if (step > TOLERANCE) {
    file->position += MAX (spec_samples_in (MAX (start - counted, 0), rate), 1);
  } else if (step < -TOLERANCE) {
    file->skipped = spec_samples_in (-step, rate);
    file->utc = counted;
  } else if (ABS (start - counted) < TOLERANCE) {
    /* Counting is more exact than the file's time, until the recorder's clock has drifted. */
    file->utc = counted;
  }
}

static void
place_all (Folder *self)
{
  for (guint i = 0; i < self->files->len; i++)
    place (self, i);
  self->reader.length = get_end (get_file (self, self->files->len - 1));
}

static void
tell (Folder *self, const char *sentence, gboolean is_shortfall)
{
  if (g_hash_table_add (self->told, g_strdup (sentence)))
    spec_reader_pass_on (&self->reader, sentence, is_shortfall);
}

static void
pass_warnings_on (Folder *self)
{
  for (char *warning; (warning = spec_reader_take_warning (self->file)); g_free (warning))
    tell (self, warning, g_strcmp0 (warning, self->file->first_fault) == 0);
}

/* Goes on to the next file. This one turned out to end at its sample `end`. */
static void
finish_file (Folder *self, gint64 end)
{
  self->lost_audio |= !self->file || self->file->shortfall;
  g_clear_pointer (&self->file, spec_reader_free);
  get_file (self, self->index)->length = end;
  if (++self->index < self->files->len)
    place (self, self->index);
}

/* A file that fails costs only itself. Returns FALSE if reading was interrupted instead. */
static gboolean
give_up_file (Folder *self, GError *cause, GError **error)
{
  if (cause->code == SPEC_READER_ERROR_INTERRUPTED) {
    g_propagate_error (error, cause);
    return FALSE;
  }
  tell (self, cause->message, TRUE);
  g_error_free (cause);
  const gint64 end = self->file ? self->file->position : 0;
  g_clear_pointer (&self->file, spec_reader_free);
  finish_file (self, end);
  return TRUE;
}

/* Opens the current file, `offset` samples after the first that is used. */
static gboolean
open_file (Folder *self, gint64 offset, GError **error)
{
  const SpecListedFile *listed = get_file (self, self->index);
  g_autoptr (SpecReader) file = spec_file_open (listed->path, &self->options, error);
  if (!file)
    return FALSE;
  if (file->info.rate != listed->info.rate || file->info.channels != listed->info.channels ||
      file->info.format != listed->info.format) {
    spec_reader_refuse (
        file->name, error, SPEC_READER_ERROR_BAD_FILE, "changed while its folder was read.");
    return FALSE;
  }
  if (listed->skipped + offset > 0 && !spec_reader_seek (file, listed->skipped + offset, error))
    return FALSE;
  if (listed->skipped > 0 && listed->length > 0) {
    g_autofree char *sentence = g_strdup_printf ("%s overlaps %s, so its first %.3f s are left "
                                                 "out. A folder must hold one recorder's files.",
        listed->name, listed->covered_by,
        spec_reader_to_seconds (file, MIN (listed->skipped, listed->length)));
    tell (self, sentence, TRUE);
  }
  self->lost_audio |= listed->follows_bad_file;
  self->file = g_steal_pointer (&file);
  return TRUE;
}

/* Converts to floats, in place and so from the end. */
static void
widen (void *values, gsize count, SpecFormat from, SpecFormat to)
{
  const guint width = spec_format_bytes (from);
  const guint bits = from == SPEC_FORMAT_S24_32 ? 24 : 8 * width;
  const double scale = from >= SPEC_FORMAT_F32 ? 1 : 1.0 / (1U << (bits - 1));
  while (count-- > 0) {
    const double value = scale *
        spec_sample_decode ((guint8 *) values + count * width, from, G_BYTE_ORDER == G_BIG_ENDIAN);
    if (to == SPEC_FORMAT_F32)
      ((float *) values)[count] = value;
    else
      ((double *) values)[count] = value;
  }
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Folder *self = (Folder *) reader;
  while (self->index < self->files->len) {
    GError *cause = NULL;
    SpecReaderPlace in_file;
    const gint64 count = self->file || open_file (self, 0, &cause)
        ? spec_reader_read (self->file, samples, most, &in_file, &cause)
        : -1;
    if (self->file)
      pass_warnings_on (self);
    if (count < 0 && !give_up_file (self, cause, error))
      return -1;
    if (count == 0)
      finish_file (self, in_file.position);
    if (count <= 0)
      continue;

    const SpecListedFile *listed = get_file (self, self->index);
    const gint64 position = listed->position + in_file.position - listed->skipped;
    /* Without times, a new run is all that can show where audio is missing. */
    reader->starts_run |=
        position != reader->position || (self->lost_audio && listed->utc == SPEC_NO_UTC);
    self->lost_audio = FALSE;
    reader->position = position;
    reader->utc_position = listed->position;
    reader->utc = listed->utc;
    if (listed->info.format != reader->info.format)
      widen (samples, count * reader->info.channels, listed->info.format, reader->info.format);
    return count;
  }
  return 0;
}

static gint64
seek (SpecReader *reader, gint64 position, GError **error)
{
  Folder *self = (Folder *) reader;
  g_clear_pointer (&self->file, spec_reader_free);
  place_all (self);
  self->index = 0;
  while (self->index < self->files->len && get_end (get_file (self, self->index)) <= position &&
      position > 0)
    self->index++;
  if (self->index == self->files->len)
    return reader->length;

  GError *cause = NULL;
  const gint64 offset = MAX (position - get_file (self, self->index)->position, 0);
  return open_file (self, offset, &cause) || give_up_file (self, cause, error) ? position : -1;
}

static void
finalize (SpecReader *reader)
{
  Folder *self = (Folder *) reader;
  spec_reader_free (self->file);
  g_clear_pointer (&self->files, g_array_unref);
  g_hash_table_unref (self->told);
  g_free (self->options.settings.time_format);
  g_free (self->options.settings.raw_format);
}

/* The files' format if they share one, or else floats that hold each of them exactly. */
static SpecFormat
choose_format (const Folder *self)
{
  const SpecFormat first = get_file (self, 0)->info.format;
  gboolean differ = FALSE;
  gboolean needs_double = FALSE;
  for (guint i = 0; i < self->files->len; i++) {
    const SpecFormat format = get_file (self, i)->info.format;
    differ |= format != first;
    needs_double |= format == SPEC_FORMAT_S32 || format == SPEC_FORMAT_F64;
  }
  return !differ ? first : needs_double ? SPEC_FORMAT_F64 : SPEC_FORMAT_F32;
}

SpecReader *
spec_folder_open (const char *path, const SpecReaderOptions *options, GError **error)
{
  static const SpecReaderClass klass = {.read = read_samples, .seek = seek, .finalize = finalize};
  g_autoptr (SpecReader) reader = spec_reader_new (&klass, sizeof (Folder), NULL);
  Folder *self = (Folder *) reader;
  reader->name = g_filename_display_name (path);
  reader->folder_options = &self->options;
  self->options = *options;
  self->options.settings.time_format = g_strdup (options->settings.time_format);
  self->options.settings.raw_format = g_strdup (options->settings.raw_format);
  self->told = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->files = spec_list_folder (reader, path, options, error);
  if (!self->files)
    return NULL;

  reader->info = get_file (self, 0)->info;
  reader->info.format = choose_format (self);
  reader->utc = reader->info.start_utc;
  place_all (self);
  return g_steal_pointer (&reader);
}
