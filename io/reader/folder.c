/* Reads a folder as one recorder's deployment, with one file open at a time. */
#include "io/folders.h"
#include "io/reader/decoder.h"
#include "io/reader/endings.h"

/* Names and most metadata give whole seconds, so a smaller step is no gap or overlap. */
#define TOLERANCE SPEC_SECOND

typedef struct {
  char *path;
  char *name; /* for messages */
  SpecReaderInfo info;
  SpecOutline outline;
  gint64 length;
  SpecStartClues start_clues;
  char *serial; /* of its recorder; empty if it is not known */
  char *prefix; /* what its name has before the time */
  gboolean follows_bad_file;

  /* Its place in the whole. */
  gint64 position;        /* of its first sample that is used */
  gint64 utc;             /* of that sample */
  gint64 skipped;         /* samples at its start that an earlier file covers */
  gint64 covered_until;   /* the latest end of the files before it, by their own times */
  const char *covered_by; /* the name of the file that ends then */
} ListedFile;

typedef struct {
  SpecReader reader;
  SpecReaderOptions options;
  GArray *files;
  guint index;          /* of the file that is open, or is next */
  SpecReader *file;     /* NULL between files */
  gboolean is_new_file; /* nothing has been read from it */
  gboolean lost_audio;  /* since the last sample that was read */
} Folder;

/* Finding the files, and their order */

static void
leave_out (SpecReader *folder, const char *reason)
{
  g_autofree char *sentence = g_strconcat (reason, " It is left out.", NULL);
  spec_reader_pass_on (folder, sentence, TRUE);
}

/* Numbers in names count by their value, so take2 comes before take10. */
static gint
compare_paths (gconstpointer a, gconstpointer b)
{
  return strverscmp (*(char *const *) a, *(char *const *) b);
}

typedef struct {
  SpecReader *folder;
  const SpecReadingSettings *settings;
  GPtrArray *paths; /* those with the strongest claim so far */
  SpecClaim claim;
  guint claimants;
} Search;

/* A pipe or a device could keep the reader waiting for ever. A broken link is told as a bad file.
 */
static gboolean
collect_path (gpointer data, const char *path, const GError *error)
{
  Search *search = data;
  const SpecClaim claim = error ? SPEC_CLAIM_NONE : spec_judge_claim (path, search->settings);
  if (error) {
    g_autofree char *reason = g_strconcat (error->message, ".", NULL);
    leave_out (search->folder, reason);
  } else if (claim != SPEC_CLAIM_NONE &&
      (g_file_test (path, G_FILE_TEST_IS_REGULAR) || !g_file_test (path, G_FILE_TEST_EXISTS))) {
    if (claim > search->claim)
      g_ptr_array_set_size (search->paths, 0);
    if (claim >= search->claim)
      g_ptr_array_add (search->paths, g_strdup (path));
    search->claim = MAX (search->claim, claim);
    search->claimants++;
  }
  return !spec_reader_is_interrupted (search->folder, NULL);
}

static gboolean
describe (SpecReader *folder, const char *path, const SpecReaderOptions *options, ListedFile *file,
    GError **error)
{
  g_autoptr (SpecReader) reader = spec_file_open (path, options, folder, error);
  if (!reader || !spec_outline_take (&file->outline, reader, error))
    return FALSE;
  file->length = file->outline.length;
  file->path = g_strdup (path);
  file->name = g_strdup (reader->name);
  file->info = reader->info;
  file->start_clues = reader->start_clues;
  file->start_clues.seconds = spec_reader_to_seconds (reader, file->length);
  file->serial = g_strdup (reader->metadata.serial);
  return TRUE;
}

static void
clear_file (gpointer data)
{
  ListedFile *file = data;
  g_free (file->path);
  g_free (file->name);
  g_free (file->serial);
  g_free (file->prefix);
  g_clear_pointer (&file->outline.runs, g_array_unref);
}

static gint
compare_starts (gconstpointer a, gconstpointer b)
{
  const gint64 one = ((const ListedFile *) a)->info.start_utc;
  const gint64 other = ((const ListedFile *) b)->info.start_utc;
  return (one > other) - (one < other);
}

static void
warn_of_vague_names (SpecReader *folder, const ListedFile *file)
{
  g_autofree char *format = spec_name_time_offer_format (&file->start_clues.in_name);
  g_autofree char *advice = spec_time_format_check (format, NULL)
      ? g_strdup_printf (", perhaps to \"%s\"", format)
      : g_strdup (
            ", which needs their date, with the year, in the names of the files or of a folder");
  spec_reader_warn_of (folder, file->name,
      "and the files beside it may be named by their times, but are joined in name order. If those "
      "are times, set {--time-format}%s. If not, set it to \"none\".",
      advice);
}

static gboolean
decide_starts (
    SpecReader *folder, GArray *files, const SpecReadingSettings *settings, GError **error)
{
  g_autoptr (GPtrArray) clues = g_ptr_array_sized_new (files->len);
  for (guint i = 0; i < files->len; i++)
    g_ptr_array_add (clues, &g_array_index (files, ListedFile, i).start_clues);
  const SpecStartClues *unsure = spec_start_compare (clues);
  for (guint i = 0; i < files->len; i++) {
    ListedFile *file = &g_array_index (files, ListedFile, i);
    if (&file->start_clues == unsure && unsure->in_name.is_vague) {
      warn_of_vague_names (folder, file);
    } else if (&file->start_clues == unsure) {
      g_autofree char *format = spec_name_time_offer_format (&unsure->in_name);
      spec_reader_refuse (file->name, error, SPEC_READER_ERROR_OPTIONS,
          "and the files beside it have names that can be read in more than one way. If those are "
          "times, set {--time-format}, perhaps to \"%s\". If not, set it to \"none\".",
          format);
      return FALSE;
    }
    file->info.start_utc = spec_start_decide (&file->start_clues, settings);
    file->prefix = g_strndup (strrchr (file->path, '/') + 1, file->start_clues.in_name.offset);
  }
  return TRUE;
}

/* The files are in the order of their starts. Those from a clock that was not set have no place
 * among the others. */
static void
leave_out_misdated (SpecReader *folder, GArray *files)
{
  const ListedFile *all = (const ListedFile *) files->data;
  guint misdated = 0;
  for (guint i = 1; i < files->len && spec_is_from_unset_clock (all[misdated].info.start_utc); i++)
    if (all[i].info.start_utc - all[i - 1].info.start_utc > SPEC_YEAR)
      misdated = i;
  for (guint i = 0; i < misdated; i++) {
    g_autofree char *reason =
        g_strdup_printf ("%s is dated %d, years before %s, so its recorder's clock was not set.",
            all[i].name, spec_get_year (all[i].info.start_utc), all[misdated].name);
    leave_out (folder, reason);
  }
  g_array_remove_range (files, 0, misdated);
}

/* The majority decides whether the folder has times. */
static gboolean
order_by_time (SpecReader *folder, GArray *files, const char *time_format, GError **error)
{
  time_format = spec_is_time_format (time_format) ? time_format : NULL;
  guint timed = 0;
  for (guint i = 0; i < files->len; i++)
    timed += g_array_index (files, ListedFile, i).info.start_utc != SPEC_NO_UTC;
  if (timed == 0 && time_format) {
    spec_reader_refuse (folder->name, error, SPEC_READER_ERROR_OPTIONS,
        "has no file whose name fits {--time-format} \"%s\". The first is %s.", time_format,
        g_array_index (files, ListedFile, 0).name);
    return FALSE;
  }
  if (2 * timed < files->len && !time_format) {
    if (timed > 0)
      spec_reader_warn (folder,
          "tells the start of only %u of its %u files, so they are joined in name order. "
          "{--time-format} says how to read a time from a name.",
          timed, files->len);
    for (guint i = 0; i < files->len; i++)
      g_array_index (files, ListedFile, i).info.start_utc = SPEC_NO_UTC;
    return TRUE;
  }

  g_array_sort (files, compare_starts);
  const guint untimed = files->len - timed;
  for (guint i = 0; i < untimed; i++) {
    g_autofree char *reason = g_strdup_printf ("%s has no start time in its metadata or its name.",
        g_array_index (files, ListedFile, i).name);
    leave_out (folder, reason);
  }
  g_array_remove_range (files, 0, untimed);
  leave_out_misdated (folder, files);
  return TRUE;
}

/* Ends with a slash. */
static char *
get_folder (const ListedFile *file)
{
  return g_strndup (file->path, strrchr (file->path, '/') + 1 - file->path);
}

/* A recorder is known by its serial number, or else by its files' prefix, or else by its subfolder.
 * One may take another's place, but they are two if they record at once or take turns. Recorders
 * may share a prefix, so subfolders that cover the same time are two as well. */
static gboolean
check_one_recorder (const GArray *files, GError **error)
{
  g_autoptr (GHashTable) seen = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  for (guint i = 1; i < files->len; i++) {
    const ListedFile *file = &g_array_index (files, ListedFile, i), *last = file - 1;
    if (file->info.start_utc == SPEC_NO_UTC)
      break;
    g_autofree char *folder = get_folder (file), *last_folder = get_folder (last);
    g_hash_table_add (seen, g_strdup (last->serial));
    g_hash_table_add (seen, g_strdup (*last->prefix ? last->prefix : last_folder));

    const double last_seconds = last->start_clues.seconds;
    const double step = (double) (file->info.start_utc - last->info.start_utc) / SPEC_SECOND;
    const gboolean overlaps = step == 0 ||
        last_seconds - step > MAX (0.5 * MIN (last_seconds, file->start_clues.seconds), 1);
    const gboolean has_serials = *file->serial && *last->serial;
    const char *recorder = has_serials ? file->serial : file->prefix;
    gboolean is_other;
    if (!g_str_equal (recorder, has_serials ? last->serial : last->prefix))
      is_other = overlaps || g_hash_table_contains (seen, *recorder ? recorder : folder);
    else
      is_other = !has_serials && !g_str_has_prefix (folder, last_folder) &&
          !g_str_has_prefix (last_folder, folder) &&
          (overlaps || (!*recorder && g_hash_table_contains (seen, folder)));
    if (is_other) {
      spec_reader_refuse (file->name, error, SPEC_READER_ERROR_BAD_FILE,
          "and %s %s two recorders, and a folder is read as one recording. Give each recorder a "
          "folder, and read that by itself.",
          last->name,
          has_serials ? "have the serial numbers of"
                      : "seem, by their subfolders, times and names, to be from");
      return FALSE;
    }
  }
  return TRUE;
}

static gboolean
check_alike (const GArray *files, GError **error)
{
  for (guint i = 1; i < files->len; i++) {
    const ListedFile *file = &g_array_index (files, ListedFile, i);
    const ListedFile *last = file - 1;
    g_autofree char *change = NULL;
    if (file->info.rate != last->info.rate)
      change = g_strdup_printf ("rate from " SPEC_RATE_FORMAT " to " SPEC_RATE_FORMAT " Hz",
          last->info.rate, file->info.rate);
    else if (file->info.channels != last->info.channels)
      change = g_strdup_printf (
          "number of channels from %u to %u", last->info.channels, file->info.channels);
    else if (file->info.is_iq != last->info.is_iq && g_str_equal (file->info.encoding, "NumPy"))
      change = g_strdup ("samples between real and complex ones");
    else if (file->info.center_frequency != last->info.center_frequency)
      change = g_strdup_printf ("centre frequency from %.0f to %.0f Hz",
          last->info.center_frequency, file->info.center_frequency);
    if (change) {
      spec_reader_refuse (file->name, error, SPEC_READER_ERROR_BAD_FILE,
          "changes the %s, after %s. Put each kind of file in a folder of its own.", change,
          last->name);
      return FALSE;
    }
  }
  return TRUE;
}

/* Looks into every recording in `path` and the folders below it, and returns an array of at least
 * one ListedFile. They have one rate and number of channels, and all have a start time or none has.
 * Files that are left out are reported to `folder`. */
static GArray *
list_folder (SpecReader *folder, const char *path, const SpecReaderOptions *options, GError **error)
{
  g_autoptr (GPtrArray) paths = g_ptr_array_new_with_free_func (g_free);
  Search search = {folder, &options->settings, .paths = paths};
  spec_walk_folder (path, collect_path, &search);
  if (spec_reader_is_interrupted (folder, error))
    return NULL;
  g_ptr_array_sort (paths, compare_paths);
  /* Without a rate, the others could not have been meant. */
  if (search.claimants > paths->len && options->settings.sample_rate != 0)
    spec_reader_warn (folder,
        "holds files of several kinds, and only those like %s are read. If the other %u hold "
        "samples too, give them a folder of their own.",
        strrchr (paths->pdata[0], '/') + 1, search.claimants - paths->len);

  g_autoptr (GArray) files = g_array_new (FALSE, FALSE, sizeof (ListedFile));
  g_array_set_clear_func (files, clear_file);
  gboolean last_was_bad = FALSE;
  for (guint i = 0; i < paths->len; i++) {
    g_autoptr (GError) cause = NULL;
    ListedFile file = {.follows_bad_file = last_was_bad};
    last_was_bad = !describe (folder, paths->pdata[i], options, &file, &cause);
    if (!last_was_bad) {
      g_array_append_val (files, file);
    } else if (cause->code == SPEC_READER_ERROR_OPTIONS) {
      g_propagate_error (error, g_steal_pointer (&cause));
      return NULL;
    } else {
      leave_out (folder, cause->message);
    }
    if (spec_reader_is_interrupted (folder, error))
      return NULL;
  }
  if (paths->len == 0 && !folder->shortfall && !options->settings.raw_format)
    return spec_reader_refuse (folder->name, error, SPEC_READER_ERROR_BAD_FILE,
        "is a folder with no recording that can be read. For bare samples, set {--raw-format}.");
  if (files->len == 0)
    return spec_reader_refuse (folder->name, error, SPEC_READER_ERROR_BAD_FILE,
        "is a folder with no recording that can be read.%s%s", folder->shortfall ? " " : "",
        folder->shortfall ? folder->shortfall : "");
  const SpecReadingSettings *settings = &options->settings;
  if (!decide_starts (folder, files, settings, error) ||
      !order_by_time (folder, files, settings->time_format, error) ||
      !check_one_recorder (files, error) || !check_alike (files, error))
    return NULL;
  for (guint i = 0; i < files->len; i++) {
    const ListedFile *file = &g_array_index (files, ListedFile, i);
    spec_start_warn (folder, file->name, &file->start_clues, settings);
  }
  return g_steal_pointer (&files);
}

/* Reading them */

static ListedFile *
get_file (const Folder *self, guint index)
{
  return &g_array_index (self->files, ListedFile, index);
}

static gint64
get_end (const ListedFile *file)
{
  return file->position + MAX (file->length - file->skipped, 0);
}

static gint64
add_samples (gint64 utc, gint64 samples, double rate)
{
  const gint64 sum = spec_utc_add_samples (utc, samples, rate);
  return sum == SPEC_NO_UTC ? G_MAXINT64 : sum;
}

/* Whether the file's start is known to a fraction of a second. */
static gboolean
has_fine_start (const ListedFile *file)
{
  const SpecNameTime *name = &file->start_clues.in_name;
  const gint64 fraction = file->info.start_utc % SPEC_SECOND;
  return name->is_fraction_sure ? fraction != 0 || name->time.time % SPEC_SECOND == 0
                                : fraction != 0 && !name->fraction_unit;
}

/* Works out a file's place from that of the one before it. */
static void
place (Folder *self, guint index)
{
  ListedFile *file = get_file (self, index);
  const double rate = file->info.rate;
  const gint64 start = file->info.start_utc;
  file->position = index > 0 ? MIN (get_end (file - 1), G_MAXINT64 / 4) : 0;
  file->skipped = 0;
  file->utc = start;
  if (index == 0 || start == SPEC_NO_UTC)
    return;

  const ListedFile *last = file - 1;
  const gint64 last_end = add_samples (last->info.start_utc, last->length, rate);
  const gint64 counted = add_samples (last->utc, get_end (last) - last->position, rate);
  file->covered_until = MAX (last->covered_until, last_end);
  file->covered_by = last_end >= last->covered_until ? last->name : last->covered_by;
  const gint64 step = start - file->covered_until;
  const gboolean is_fine = (start - last->info.start_utc) % SPEC_SECOND != 0 ||
      (has_fine_start (file) && has_fine_start (last));
  const double drift = SPEC_LARGEST_DRIFT * (last_end - last->info.start_utc);
  if (step > TOLERANCE || (is_fine && step > SPEC_LARGEST_WAVER + drift)) {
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
  if (g_hash_table_add (self->reader.told, g_strdup (sentence)))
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
  const gint64 end = self->file ? spec_reader_tell (self->file) : 0;
  g_clear_pointer (&self->file, spec_reader_free);
  finish_file (self, end);
  return TRUE;
}

/* Opens the current file or its outline, `offset` samples after the first that is used. */
static gboolean
open_file (Folder *self, gint64 offset, gboolean as_outline, GError **error)
{
  const ListedFile *listed = get_file (self, self->index);
  g_autoptr (SpecReader) file = as_outline
      ? spec_outline_open (&listed->outline, &listed->info)
      : spec_file_open (listed->path, &self->options, &self->reader, error);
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
  self->is_new_file = TRUE;
  self->file = g_steal_pointer (&file);
  return TRUE;
}

/* Converts to floats, in place and so from the end. */
static void
widen (void *values, gsize count, SpecFormat from, SpecFormat to)
{
  const guint width = spec_format_bytes (from);
  const guint bits = from == SPEC_FORMAT_S24_32 ? 24 : 8 * width;
  const double scale = spec_format_is_float (from) ? 1 : 1.0 / (1U << (bits - 1));
  while (count-- > 0) {
    const double value = scale *
        spec_sample_decode ((guint8 *) values + count * width, from, G_BYTE_ORDER == G_BIG_ENDIAN);
    if (to == SPEC_FORMAT_F32)
      ((float *) values)[count] = value;
    else
      ((double *) values)[count] = value;
  }
}

/* Turns the place of samples in the open file into their place in the whole. */
static void
take_place (Folder *self, const ListedFile *listed, const SpecReaderPlace *in_file)
{
  SpecReader *reader = &self->reader;
  const gint64 position = listed->position + in_file->position - listed->skipped;
  /* Without times, a new run is all that can show where audio is missing. */
  reader->starts_run |= position != reader->position ||
      (self->lost_audio && listed->utc == SPEC_NO_UTC) ||
      (in_file->starts_run && !self->is_new_file) ||
      in_file->center_frequency != reader->run.center_frequency;
  self->lost_audio = self->is_new_file = FALSE;
  reader->position = position;
  reader->latest_path = listed->path;
  reader->run =
      (SpecStoredRun){.first = listed->position, .center_frequency = in_file->center_frequency};
  if (listed->utc == SPEC_NO_UTC || !self->file)
    return;
  /* A run with a time of its own may differ from the count of the file's samples. */
  const SpecStoredRun *run = &self->file->run;
  const gint64 step = run->time - spec_utc_add_samples (0, run->position, reader->info.rate);
  reader->run.time = spec_utc_add (listed->utc - reader->info.start_utc, step);
}

static gint64
read_samples (SpecReader *reader, void *samples, gint64 most, GError **error)
{
  Folder *self = (Folder *) reader;
  /* Only spec_reader_list_stretches () reads without memory, and it starts at the start. */
  if (!samples && self->file && self->file->bytes)
    g_clear_pointer (&self->file, spec_reader_free);
  while (self->index < self->files->len) {
    GError *cause = NULL;
    SpecReaderPlace in_file;
    const gint64 count = self->file || open_file (self, 0, !samples, &cause)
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

    const ListedFile *listed = get_file (self, self->index);
    take_place (self, listed, &in_file);
    if (samples && listed->info.format != reader->info.format)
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
  return open_file (self, offset, FALSE, &cause) || give_up_file (self, cause, error) ? position
                                                                                      : -1;
}

static void
finalize (SpecReader *reader)
{
  Folder *self = (Folder *) reader;
  spec_reader_free (self->file);
  g_clear_pointer (&self->files, g_array_unref);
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
  reader->told = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  self->files = list_folder (reader, path, options, error);
  if (!self->files)
    return NULL;

  reader->info = get_file (self, 0)->info;
  reader->info.format = choose_format (self);
  place_all (self);
  return g_steal_pointer (&reader);
}
