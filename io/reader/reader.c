#include "engine/base/error.h"
#include "io/reader/decoder.h"

#define SKIP_BYTES (256 * 1024)

GQuark
spec_reader_error_quark (void)
{
  return g_quark_from_static_string ("spec-reader-error");
}

gpointer
spec_reader_new (const SpecReaderClass *klass, gsize size, SpecBytes *bytes)
{
  SpecReader *self = g_malloc0 (size);
  *self = (SpecReader){.klass = klass,
      .info = {.start_utc = SPEC_NO_UTC, .is_pipe = bytes && spec_bytes_get_size (bytes) < 0},
      .name = bytes ? g_strdup (spec_bytes_get_name (bytes)) : NULL,
      .bytes = bytes ? spec_bytes_ref (bytes) : NULL,
      .metadata = spec_metadata_empty (),
      .length = -1,
      .starts_run = TRUE};
  return self;
}

void
spec_reader_forget_faults (SpecReader *self)
{
  g_queue_clear_full (&self->warnings, g_free);
  g_clear_slist (&self->warned, NULL);
  if (self->told)
    g_hash_table_remove_all (self->told);
  g_clear_pointer (&self->first_fault, g_free);
  g_clear_pointer (&self->shortfall, g_free);
  self->faults = 0;
}

void
spec_reader_free (SpecReader *self)
{
  if (!self)
    return;
  if (self->klass->finalize)
    self->klass->finalize (self);
  g_clear_pointer (&self->bytes, spec_bytes_unref);
  g_clear_pointer (&self->runs, g_array_unref);
  spec_reader_forget_faults (self);
  g_clear_pointer (&self->told, g_hash_table_unref);
  g_free (self->name);
  g_free (self);
}

const SpecReaderInfo *
spec_reader_get_info (const SpecReader *self)
{
  return &self->info;
}

gsize
spec_reader_get_sample_bytes (const SpecReader *self)
{
  return (gsize) spec_format_bytes (self->info.format) * self->info.channels;
}

/* The last run whose field at `key`, which is `first` or `position`, is at most `value`. */
static const SpecStoredRun *
find_run (const SpecReader *self, gsize key, gint64 value)
{
  const SpecStoredRun *runs = (const SpecStoredRun *) self->runs->data;
  guint low = 0;
  for (guint high = self->runs->len; high - low > 1;) {
    const guint middle = low + (high - low) / 2;
    if (G_STRUCT_MEMBER (gint64, &runs[middle], key) <= value)
      low = middle;
    else
      high = middle;
  }
  return &runs[low];
}

static gint64
to_position (const SpecReader *self, gint64 stored)
{
  if (!self->runs || stored < 0)
    return stored;
  const SpecStoredRun *run = find_run (self, offsetof (SpecStoredRun, first), stored);
  return run->position + (MIN (stored, run->end) - run->first);
}

/* A position in a gap gives the end of the run before it. */
static gint64
to_stored (const SpecReader *self, gint64 position)
{
  if (!self->runs)
    return position;
  const SpecStoredRun *run = find_run (self, offsetof (SpecStoredRun, position), position);
  return run->first + MIN (position - run->position, run->end - run->first);
}

gint64
spec_reader_tell (const SpecReader *self)
{
  return to_position (self, self->position);
}

gint64
spec_reader_get_length (SpecReader *self)
{
  if (self->klass->measure && !self->measured && !self->info.is_pipe) {
    self->length = self->klass->measure (self);
    self->measured = !spec_reader_is_interrupted (self, NULL);
    self->lost_place |= !self->measured;
    self->length = self->measured ? self->length : -1;
  }
  return to_position (self, self->length);
}

/* `result` is that of a kind's read or seek. */
static gboolean
has_failed (SpecReader *self, gint64 result, GError **error)
{
  const gboolean failed = (self->bytes && spec_bytes_take_error (self->bytes, error)) || result < 0;
  self->lost_place |= failed;
  return failed;
}

static gint64
read_samples (SpecReader *self, void *samples, gint64 most, GError **error)
{
  if (spec_reader_is_interrupted (self, error))
    return -1;
  const gint64 count = self->klass->read (self, samples, most, error);
  if (has_failed (self, count, error))
    return -1;
  self->position += count;
  return count;
}

/* Reads on to the stored sample `position`, or to the end. */
static gboolean
skip_to (SpecReader *self, gint64 position, GError **error)
{
  const gsize sample_bytes = spec_reader_get_sample_bytes (self);
  const gint64 step = SKIP_BYTES / sample_bytes + 1;
  g_autofree void *skipped = self->position < position ? g_malloc (step * sample_bytes) : NULL;
  gint64 count = 1;
  while (count > 0 && self->position < position)
    count = read_samples (self, skipped, MIN (step, position - self->position), error);
  return count >= 0;
}

/* Goes to the next stored sample that is audio, and makes its run the current one. */
static gboolean
enter_run (SpecReader *self, GError **error)
{
  const SpecStoredRun *run = find_run (self, offsetof (SpecStoredRun, first), self->position);
  while (run->end <= MAX (self->position, run->first))
    run++;
  self->run = *run;
  self->starts_run |= self->position <= run->first;
  return skip_to (self, run->first, error);
}

gint64
spec_reader_read (
    SpecReader *self, void *samples, gint64 most, SpecReaderPlace *place, GError **error)
{
  g_return_val_if_fail (most > 0, -1);
  const SpecStoredRun *run = &self->run;
  if (self->runs && !enter_run (self, error))
    return -1;
  const gint64 count = read_samples (
      self, samples, self->runs ? MIN (most, run->end - self->position) : most, error);
  if (count >= 0 && place) {
    const gint64 first = self->position - count;
    const gint64 run_utc = spec_utc_add (self->info.start_utc, run->time);
    *place = (SpecReaderPlace){.position = to_position (self, first),
        .utc = spec_utc_add_samples (run_utc, first - run->first, self->info.rate),
        .center_frequency = run->center_frequency,
        .starts_run = self->starts_run};
  }
  if (count > 0)
    self->starts_run = FALSE;
  return count;
}

gboolean
spec_reader_seek (SpecReader *self, gint64 position, GError **error)
{
  g_return_val_if_fail (position >= 0, FALSE);
  position = to_stored (self, position);
  if (self->info.is_pipe && position < self->position) {
    spec_reader_refuse (
        self->name, error, SPEC_READER_ERROR_SYSTEM, "is a pipe: it cannot go back.");
    return FALSE;
  }
  if (!self->info.is_pipe) {
    if (self->lost_place && self->bytes)
      spec_bytes_take_error (self->bytes, NULL);
    const gint64 reached = self->klass->seek (self, position, error);
    if (has_failed (self, reached, error))
      return FALSE;
    self->lost_place = FALSE;
    self->position = reached;
  }
  self->starts_run = TRUE;
  return skip_to (self, position, error);
}

char *
spec_reader_take_warning (SpecReader *self)
{
  return g_queue_pop_head (&self->warnings);
}

const char *
spec_reader_get_shortfall (const SpecReader *self)
{
  return self->shortfall;
}

void
spec_reader_pass_on (SpecReader *self, const char *sentence, gboolean is_shortfall)
{
  g_queue_push_tail (&self->warnings, g_strdup (sentence));
  if (!is_shortfall)
    return;
  if (self->faults++ == 0)
    self->first_fault = g_strdup (sentence);
  g_free (self->shortfall);
  self->shortfall = self->faults == 1
      ? g_strdup (sentence)
      : g_strdup_printf ("%s The warnings name %u more %s.", self->first_fault, self->faults - 1,
            self->faults == 2 ? "fault" : "faults");
}

G_GNUC_PRINTF (2, 0)
static char *
make_sentence (const char *name, const char *format, va_list arguments)
{
  g_autofree char *rest = spec_message_valist (format, arguments);
  g_autofree char *sentence = g_strconcat (name, " ", rest, NULL);
  return g_utf8_make_valid (sentence, -1);
}

G_GNUC_PRINTF (4, 0)
static void
add_warning (SpecReader *self, const char *name, gboolean is_shortfall, const char *format,
    va_list arguments)
{
  /* A failed read looks like the end of the input, and says nothing about the file. */
  if (g_slist_find (self->warned, format) || (self->bytes && spec_bytes_has_error (self->bytes)))
    return;
  self->warned = g_slist_prepend (self->warned, (gpointer) format);
  g_autofree char *sentence = make_sentence (name, format, arguments);
  spec_reader_pass_on (self, sentence, is_shortfall);
}

void
spec_reader_warn (SpecReader *self, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  add_warning (self, self->name, FALSE, format, arguments);
  va_end (arguments);
}

void
spec_reader_warn_of (SpecReader *self, const char *name, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  add_warning (self, name, FALSE, format, arguments);
  va_end (arguments);
}

void
spec_reader_fall_short (SpecReader *self, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  add_warning (self, self->name, TRUE, format, arguments);
  va_end (arguments);
}

gpointer
spec_reader_refuse (const char *name, GError **error, SpecReaderError code, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *sentence = make_sentence (name, format, arguments);
  va_end (arguments);
  g_set_error_literal (error, SPEC_READER_ERROR, code, sentence);
  return NULL;
}

double
spec_reader_to_seconds (const SpecReader *self, gint64 samples)
{
  return (double) samples /
      (self->info.rate            ? self->info.rate
              : self->stored_rate ? self->stored_rate
                                  : 1);
}

void
spec_reader_report_cut (SpecReader *self, gint64 found, gint64 stated)
{
  const double seconds = spec_reader_to_seconds (self, found);
  if (stated > found)
    spec_reader_fall_short (self,
        "is cut short: the audio ends after %.3f s, but the file says that it lasts %.3f s.",
        seconds, spec_reader_to_seconds (self, stated));
  else
    spec_reader_fall_short (self, "is cut short: the audio breaks off after %.3f s.", seconds);
}

void
spec_reader_report_damage (SpecReader *self, gint64 position)
{
  spec_reader_fall_short (self, "is damaged near %.1f s, so some of its audio is missing.",
      spec_reader_to_seconds (self, position));
}

void
spec_reader_report_change (SpecReader *self, gint64 position, guint rate, guint channels)
{
  spec_reader_fall_short (self,
      "changes after %.3f s from " SPEC_RATE_FORMAT
      " Hz and %u channels to %u Hz and %u. The rest was not read.",
      spec_reader_to_seconds (self, position), self->stored_rate, self->info.channels, rate,
      channels);
}

void
spec_reader_report_joined_file (SpecReader *self)
{
  spec_reader_fall_short (self, "has a second file joined to it, which was not read.");
}

void
spec_reader_report_hole (SpecReader *self, gint64 position)
{
  spec_reader_warn (self,
      "has holes in its timestamps, the first near %.1f s. Its samples are joined without them.",
      spec_reader_to_seconds (self, position));
}

gboolean
spec_reader_is_interrupted (const SpecReader *self, GError **error)
{
  const SpecReaderOptions *options = self->folder_options;
  if (options ? !options->is_interrupted || !options->is_interrupted (options->data)
              : !spec_bytes_is_interrupted (self->bytes))
    return FALSE;
  g_set_error (error, SPEC_READER_ERROR, SPEC_READER_ERROR_INTERRUPTED,
      "Cannot read %s: reading was interrupted.", self->name);
  return TRUE;
}
