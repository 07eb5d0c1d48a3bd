#include "io/reader/start.h"

#include <math.h>

#include "io/reader/decoder.h"

/* A recorder may name a file a moment before or after it writes the metadata. */
#define LARGEST_SLIP (5 * SPEC_SECOND)

static gboolean
is_found (SpecTime time)
{
  return time.time != SPEC_NO_UTC;
}

/* What the recorder's own clock showed. */
static gint64
get_clock (SpecTime time)
{
  return time.time + time.zone;
}

static SpecTime
get_name_time (const SpecStartClues *clues)
{
  return clues->in_name.is_unsure || clues->in_name.needs_folder || clues->is_take
      ? SPEC_TIME_NOT_FOUND
      : clues->in_name.time;
}

static gint64
get_utc_offset (const SpecReadingSettings *settings)
{
  return llround (settings->utc_offset * 3600) * SPEC_SECOND;
}

SpecStartClues
spec_start_gather (
    const char *path, const SpecMetadata *metadata, const SpecReadingSettings *settings)
{
  SpecTime best = SPEC_TIME_NOT_FOUND;
  for (guint i = 0; i < SPEC_N_SOURCES; i++) {
    const SpecTime time = metadata->starts[i];
    if (is_found (time) && (!is_found (best) || (best.is_local && !time.is_local)))
      best = time;
  }
  return (SpecStartClues){
      .in_metadata = best, .in_name = spec_name_find_time (path, settings->time_format)};
}

/* Whether the name tells the metadata's start or a time up to `most` after it, on the same clock. A
 * file that was renamed to its UTC does not count. */
static gboolean
name_follows_metadata (const SpecStartClues *clues, gint64 most)
{
  const SpecTime name = get_name_time (clues), metadata = clues->in_metadata;
  if (!is_found (name) || !is_found (metadata))
    return FALSE;
  const gint64 later = get_clock (name) - get_clock (metadata);
  return later > -LARGEST_SLIP && later < most &&
      (later < LARGEST_SLIP || ABS (name.time - metadata.time) >= LARGEST_SLIP);
}

/* The result is before 1970 if a zone moves an unset clock there. */
static gint64
choose (const SpecStartClues *clues, const SpecReadingSettings *settings)
{
  const SpecTime name = get_name_time (clues), metadata = clues->in_metadata;
  const gboolean name_wins = is_found (name) &&
      (settings->time_format || clues->is_piece || !is_found (metadata) ||
          (metadata.is_local && !name.is_local));
  const SpecTime chosen = name_wins ? name : metadata, other = name_wins ? metadata : name;
  if (!is_found (chosen))
    return SPEC_NO_UTC;

  /* Where the two tell the same second, either may add the fraction. */
  gint64 time = chosen.time;
  if (is_found (other) && get_clock (chosen) == get_clock (other) / SPEC_SECOND * SPEC_SECOND)
    time += get_clock (other) % SPEC_SECOND;
  if (!chosen.is_local)
    return time;
  /* A name on the recorder's clock is in the zone that the recorder states. */
  const gboolean borrows_zone = is_found (metadata) && !metadata.is_local &&
      (clues->is_piece || name_follows_metadata (clues, SPEC_DAY)) &&
      (settings->utc_offset == 0 || !settings->time_format);
  return time - (borrows_zone ? metadata.zone : get_utc_offset (settings));
}

gint64
spec_start_decide (const SpecStartClues *clues, const SpecReadingSettings *settings)
{
  const gint64 start = choose (clues, settings);
  return start >= 0 ? start : SPEC_NO_UTC;
}

/* Comparing the files of a folder */

static gint
compare_times (gconstpointer a, gconstpointer b)
{
  const SpecStartClues *one = *(SpecStartClues *const *) a, *other = *(SpecStartClues *const *) b;
  const gboolean is_tie = one->in_metadata.time == other->in_metadata.time;
  const gint64 left = is_tie ? get_name_time (one).time : one->in_metadata.time;
  const gint64 right = is_tie ? get_name_time (other).time : other->in_metadata.time;
  return (left > right) - (left < right);
}

/* Files are pieces if their metadata tells one start, and their names tell several from then on. */
static void
find_pieces (GPtrArray *files)
{
  g_ptr_array_sort (files, compare_times);
  SpecStartClues *first = NULL;
  for (guint i = 0; i < files->len; i++) {
    SpecStartClues *file = files->pdata[i];
    if (!first || first->in_metadata.time != file->in_metadata.time) {
      first = is_found (get_name_time (file)) ? file : NULL;
    } else if (get_name_time (first).time != get_name_time (file).time &&
        name_follows_metadata (first, SPEC_YEAR)) {
      file->is_piece = TRUE;
      first->is_piece = !name_follows_metadata (first, LARGEST_SLIP);
    }
  }
}

/* Of takes that count up from 1 to 100 or more, fewer than three in four pass for times. A few
 * names without a number, such as test.wav, say nothing against the others. */
static gboolean
is_most (guint64 count, const GPtrArray *files)
{
  guint64 numbered = 0;
  for (guint i = 0; i < files->len; i++)
    numbered += ((const SpecStartClues *) files->pdata[i])->in_name.has_number;
  return 4 * count > 3 * numbered && 2 * count > files->len;
}

static gboolean
is_unix_time (const SpecNameTime *name)
{
  return g_str_has_prefix (name->format, "%s") || g_str_has_prefix (name->format, "%X");
}

/* What the last digit of a time is worth, but for a fraction. */
static gint64
get_unit (const SpecNameTime *name)
{
  const char *format = name->format;
  if (strstr (format, "%S") || is_unix_time (name))
    return SPEC_SECOND;
  return strstr (format, "%M") ? SPEC_MINUTE : strstr (format, "%H") ? SPEC_HOUR : SPEC_DAY;
}

/* Whether `step` is one `unit`, and the file is too long for the next one to start that soon. */
static gboolean
counts_up (const SpecStartClues *file, gint64 step, gint64 unit)
{
  return unit > 0 && step == unit && file->seconds * SPEC_SECOND > unit + MIN (unit, SPEC_SECOND);
}

/* Whether a name's last field is back at 00, as a clock's comes to be and a take's does not. */
static gboolean
has_wrapped (const SpecNameTime *name)
{
  const gint64 unit = get_unit (name), turn = unit == SPEC_HOUR ? SPEC_DAY : 60 * unit;
  return !is_unix_time (name) && !name->looks_numbered && get_clock (name->time) % turn < unit;
}

/* Whether the name after `file` is `step` away as a recording's is. A counter steps by one too, so
 * that takes audio that fills the step, or names that `wrap`. So does any step of two digits that
 * may be an hour or a take. */
static gboolean
is_spaced (const SpecStartClues *file, gint64 step, gboolean wrap)
{
  const gint64 unit = get_unit (&file->in_name);
  const double share = file->seconds * SPEC_SECOND / MAX (step, 1);
  if (step == 0 || share >= 2 || counts_up (file, step, unit))
    return FALSE;
  return unit == SPEC_DAY || (step > unit && unit != SPEC_HOUR) ||
      (step >= unit && (wrap || share > 0.9));
}

/* Numbers that may be IDs pass for times if most files have one, and they are spaced as recordings
 * are: counters lie closer than their audio allows, and hashes are spread over the years.
 * The `vague` names are judged apart from the others, and most of them must be spaced so. */
static void
find_ids (GPtrArray *files, gboolean vague)
{
  gboolean wrap = FALSE;
  for (guint i = 0; i < files->len; i++) {
    const SpecNameTime *name = &((SpecStartClues *) files->pdata[i])->in_name;
    /* Takes of two digits may start at 00. */
    wrap |= *name->format && name->is_vague == vague && has_wrapped (name) &&
        (i > 0 || get_unit (name) != SPEC_HOUR);
  }

  guint64 count = 0, spaced = 0;
  gint64 earliest = G_MAXINT64, latest = 0;
  const SpecStartClues *last = NULL;
  for (guint i = 0; i < files->len; i++) {
    const SpecStartClues *file = files->pdata[i];
    const SpecNameTime *name = &file->in_name;
    if (!*name->format || name->is_vague != vague)
      continue;
    count++;
    spaced += last && is_spaced (last, ABS (name->time.time - last->in_name.time.time), wrap);
    if (is_unix_time (name)) {
      earliest = MIN (earliest, name->time.time);
      latest = MAX (latest, name->time.time);
    }
    last = file;
  }

  const gint64 widest = MIN (7 * count, 5 * 365) * SPEC_DAY;
  const gboolean are_times = is_most (vague ? spaced + 1 : count, files) && 3 * spaced >= count &&
      latest - earliest < widest;
  for (guint i = 0; i < files->len; i++) {
    SpecNameTime *name = &((SpecStartClues *) files->pdata[i])->in_name;
    if (name->is_vague == vague && name->needs_folder && !are_times)
      *name = (SpecNameTime){.time = SPEC_TIME_NOT_FOUND, .has_number = name->has_number};
    name->needs_folder &= name->is_vague != vague;
  }
}

static gint64
get_fraction (const SpecStartClues *file)
{
  return get_clock (file->in_name.time) % SPEC_SECOND;
}

/* A counter steps up by one, and steps down only to start again from 0 or 1. After a point, it also
 * starts there in the first file. A number that does not change may be any, such as a channel's,
 * but then the names tell only whole seconds, and by those some file overlaps the next. */
static void
judge_fractions (GPtrArray *files)
{
  guint64 ups = 0, downs = 0, leaps = 0, overlaps = 0;
  gboolean is_decimal = FALSE;
  const SpecStartClues *last = NULL;
  for (guint i = 0; i < files->len; i++) {
    const SpecStartClues *file = files->pdata[i];
    const gint64 unit = file->in_name.fraction_unit;
    if (!unit)
      continue;
    const gboolean is_low = get_fraction (file) <= unit;
    if (last) {
      const gint64 step = get_fraction (file) - get_fraction (last);
      ups += counts_up (last, step, unit);
      downs += step < 0 && (!is_low || file->in_name.is_decimal);
      leaps += ABS (step) > unit;
      overlaps += last->seconds * SPEC_SECOND * (1 - SPEC_LARGEST_DRIFT) - SPEC_LARGEST_WAVER >
          ABS (file->in_name.time.time - last->in_name.time.time);
    } else {
      is_decimal = file->in_name.is_decimal && !is_low;
    }
    last = file;
  }

  const gboolean counts = !is_decimal && 3 * ups >= files->len && ups > 3 * downs;
  for (guint i = 0; i < files->len; i++) {
    SpecStartClues *file = files->pdata[i];
    if (file->in_name.fraction_unit && counts)
      file->in_name.time.time -= get_fraction (file);
    else if (file->in_name.fraction_unit)
      file->in_name.is_fraction_sure = is_decimal || downs + leaps > 0 || overlaps == 0;
  }
}

/* A counter may pass for a time or for a zone, but shows in how it changes from
 * file to file. It need not do so everywhere, since it may start again and files may be missing. A
 * zone has two values with daylight saving time, and changes seldom on a voyage. */
static void
find_counters (GPtrArray *files)
{
  g_autoptr (GHashTable) numbers = g_hash_table_new (g_int64_hash, g_int64_equal);
  guint64 takes = 0, numbered = 0, changes = 0;
  gboolean keeps_zone = FALSE;
  const SpecStartClues *last = NULL;
  for (guint i = 0; i < files->len; i++) {
    SpecStartClues *file = files->pdata[i];
    SpecNameTime *name = &file->in_name;
    if (!*name->format)
      continue;
    if (name->signed_number) {
      numbered++;
      g_hash_table_add (numbers, &name->signed_number);
    }
    if (last) {
      const gint64 clock = get_clock (name->time), last_clock = get_clock (last->in_name.time);
      const gboolean is_same = name->signed_number == last->in_name.signed_number;
      takes += counts_up (last, clock - last_clock, get_unit (name)) ||
          counts_up (
              last, clock - last_clock, strstr (name->format, "%f") ? name->fraction_unit : 0);
      changes += !is_same && name->signed_number;
      /* Files that start at one time of day may also share their end. */
      keeps_zone |= is_same && !name->time.is_local && (clock - last_clock) % SPEC_DAY != 0;
    }
    last = file;
  }

  const gboolean counts_zones = g_hash_table_size (numbers) > 2 && 2 * changes > numbered;
  for (guint i = 0; i < files->len; i++) {
    SpecStartClues *file = files->pdata[i];
    SpecNameTime *name = &file->in_name;
    file->is_take = *name->format && 3 * takes >= files->len;
    if (name->signed_number && counts_zones)
      name->time = (SpecTime){get_clock (name->time), TRUE, 0};
    name->is_zone_unsure &=
        !counts_zones && (name->time.is_local || !keeps_zone || !name->signed_number);
  }
}

const SpecStartClues *
spec_start_compare (GPtrArray *files)
{
  find_ids (files, FALSE);
  find_ids (files, TRUE);
  find_counters (files);
  judge_fractions (files);
  g_autoptr (GHashTable) sure_formats = g_hash_table_new (g_str_hash, g_str_equal);
  for (guint i = 0; i < files->len; i++) {
    SpecStartClues *file = files->pdata[i];
    if (is_found (get_name_time (file)))
      g_hash_table_add (sure_formats, file->in_name.format);
  }
  const SpecStartClues *example = NULL;
  guint unsure = 0;
  for (guint i = 0; i < files->len; i++) {
    SpecStartClues *file = files->pdata[i];
    file->in_name.is_unsure &= !g_hash_table_contains (sure_formats, file->in_name.format);
    if (file->in_name.is_unsure && !file->is_take && !is_found (file->in_metadata)) {
      unsure++;
      if (!example && !file->in_name.looks_numbered)
        example = file;
    }
  }
  find_pieces (files);
  return is_most (unsure, files) ? example : NULL;
}

/* Doubts */

int
spec_get_year (gint64 utc)
{
  g_autoptr (GDateTime) date = g_date_time_new_from_unix_utc ((utc + SPEC_DAY) / SPEC_SECOND);
  return g_date_time_get_year (date);
}

gboolean
spec_is_from_unset_clock (gint64 utc)
{
  const gint64 new_year_1980 = 3652 * SPEC_DAY, new_year_2000 = 10957 * SPEC_DAY;
  return utc != SPEC_NO_UTC &&
      (utc < SPEC_YEAR || ABS (utc - new_year_1980) < SPEC_DAY ||
          ABS (utc - new_year_2000) < SPEC_DAY);
}

void
spec_start_warn (SpecReader *reader, const char *name, const SpecStartClues *clues,
    const SpecReadingSettings *settings)
{
  const gint64 start = choose (clues, settings);
  const SpecNameTime *in_name = &clues->in_name;
  g_autofree char *offer = spec_name_time_offer_format (in_name);
  if (spec_is_from_unset_clock (start))
    spec_reader_warn_of (reader, name,
        "is dated %d, so its recorder's clock was probably not set, and its times are wrong.",
        spec_get_year (start));
  if (spec_is_time_format (settings->time_format) && !is_found (in_name->time))
    spec_reader_warn_of (reader, name, "has a name that does not fit {--time-format} \"%s\".",
        settings->time_format);
  if (!settings->time_format && !clues->is_piece && name_follows_metadata (clues, SPEC_DAY)) {
    const SpecTime named = in_name->time;
    const gint64 later = get_clock (named) - get_clock (clues->in_metadata);
    const gint64 named_utc = named.time - (named.is_local ? get_utc_offset (settings) : 0);
    if (later >= LARGEST_SLIP && ABS (named_utc - start) >= LARGEST_SLIP)
      spec_reader_warn_of (reader, name,
          "has a name that is %.0f s later than the start in its metadata, which counts. If it was "
          "cut from a longer recording, set {--time-format} to \"%s\".",
          (double) later / SPEC_SECOND, offer);
  }
  if (in_name->is_zone_unsure && is_found (get_name_time (clues)) &&
      (clues->is_piece || !is_found (clues->in_metadata) || clues->in_metadata.is_local)) {
    if (!in_name->time.is_local)
      spec_reader_warn_of (reader, name,
          "has a number or a word after the time in its name, which is taken for a zone. If it is "
          "none, set {--time-format} to \"%s\". If it is one, \"%s\" ends this warning.",
          in_name->format, offer);
    else if (settings->utc_offset == 0)
      spec_reader_warn_of (reader, name,
          "may have a zone after the time in its name, but is taken for UTC. If that is wrong, set "
          "{--utc-offset}.");
  }
  /* A folder has more names to go by, and has judged the unsure ones already. */
  const gboolean is_in_doubt = reader->folder_options
      ? clues->is_take
      : in_name->is_unsure && get_unit (in_name) == SPEC_SECOND;
  if (start == SPEC_NO_UTC && is_in_doubt && !in_name->looks_numbered && !in_name->needs_folder)
    spec_reader_warn_of (reader, name,
        "has a name that can be read in more than one way, so its start is not known. If that is a "
        "time, set {--time-format}, perhaps to \"%s\".",
        offer);
}
