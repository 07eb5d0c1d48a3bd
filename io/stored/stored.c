/* Finds a folder's results, puts them in order, and lays their runs on one time axis. */
#include "io/folders.h"
#include "io/reader/endings.h"
#include "io/result.h"
#include "io/stored/file.h"

/* Recorders tell their files' starts to the second, so two neighbours may seem to overlap a little.
 */
#define LONGEST_OVERLAP (2 * SPEC_SECOND)
/* The stream's time and UTC step apart by less than this where one recording goes on. */
#define CLOCKS_TOLERANCE (SPEC_SECOND / 2)

/* What is kept of each file. Its two runs have lost their JSON. */
typedef struct {
  char *path;
  guint64 inode;
  guint64 rows;
  SpecStoredRun first;
  SpecStoredRun last;
} Part;

struct SpecStored {
  SpecStoredInfo info;
  gboolean is_folder;
  GArray *parts; /* those with rows, in order */
  SpecHeadCache cache;

  /* The JSON that `info.format` lies in, and its array's name. */
  json_object *root;
  char *root_path;

  SpecStoredFile *file; /* or NULL */
  guint incomplete_files;
  GArray *clipped; /* the sum for each channel, or NULL once a file has had no count */
};

static Part *
get_part (const SpecStored *self, guint index)
{
  return &g_array_index (self->parts, Part, index);
}

static SpecStoredRun *
get_run (const SpecStoredFile *file, guint index)
{
  return &g_array_index (file->runs, SpecStoredRun, index);
}

/* The time axis */

static gboolean
is_interval (const SpecStoredRun *run)
{
  return run->format.follows_clock && !run->format.clip.frames;
}

typedef enum {
  CLOCK_STREAM,
  CLOCK_RUNNING,
  CLOCK_UTC,
} Clock;

static gint64
read_clock (const SpecStoredRun *run, Clock clock)
{
  return (gint64[]){run->times.stream, run->times.running, run->times.utc}[clock];
}

/* The time from one run's start to another's, or SPEC_UNKNOWN_TIME, which is less than any. */
static gint64
measure_step (const SpecStoredRun *from, const SpecStoredRun *to, Clock clock)
{
  const gint64 start = read_clock (from, clock);
  const gint64 end = read_clock (to, clock);
  return start == SPEC_UNKNOWN_TIME || end == SPEC_UNKNOWN_TIME
      ? SPEC_UNKNOWN_TIME
      : CLAMP (end - start, -SPEC_LONGEST_TIME, SPEC_LONGEST_TIME);
}

static gint64
get_last_offset (const SpecStoredRun *run)
{
  return spec_stored_run_get_offset (run, run->rows - 1);
}

/* Whether the next run says that it goes on from this one, and lies only as far off as a clock
 * drifts. In a folder, the run that it did go on from may be missing. */
static gboolean
is_continued_by (const SpecStoredRun *run, const SpecStoredRun *next, gint64 step)
{
  const gint64 due = spec_stored_run_get_offset (run, run->rows);
  return next->continued && step > due / 2 && ABS (step - due) < CLOCKS_TOLERANCE;
}

/* The step by the stream's own time, or else by the running time, if the next run then starts after
 * this one's last row. Only a drifting clock steps back further. */
static gint64
find_stream_step (const SpecStoredRun *run, const SpecStoredRun *next)
{
  for (Clock clock = CLOCK_STREAM; clock <= CLOCK_RUNNING; clock++) {
    const gint64 step = measure_step (run, next, clock);
    if (step > get_last_offset (run) || is_continued_by (run, next, step))
      return step;
  }
  return SPEC_UNKNOWN_TIME;
}

static gboolean
starts_when_due (const SpecStoredRun *run, gint64 step)
{
  return step != SPEC_UNKNOWN_TIME && run->format.period.ticks != 0 &&
      run->last_clip_frames == run->format.clip.frames &&
      ABS (step - spec_stored_run_get_offset (run, run->rows)) <= SPEC_MILLISECOND;
}

static gboolean
place_after (
    const SpecStoredRun *run, gint64 step, SpecStoredRun *next, const char *path, GError **error)
{
  next->position = step == SPEC_UNKNOWN_TIME ? spec_stored_run_get_end (run) : run->position + step;
  return next->position < SPEC_LONGEST_TIME ||
      spec_stored_refuse (path, error, "has times that reach over more than 70 years.");
}

/* Audio that came after its interval's row had been sent has a second row there. */
static gboolean
repeats_interval (const SpecStoredRun *run, const SpecStoredRun *next)
{
  return run->format.follows_clock && measure_step (run, next, CLOCK_UTC) == get_last_offset (run);
}

/* `first` says where the file's first run lies among all the rows and on the time axis. */
static gboolean
place_runs (SpecStoredFile *file, const SpecStoredRun *first, GError **error)
{
  get_run (file, 0)->position = first->position;
  get_run (file, 0)->continued = first->continued;
  for (guint i = 0; i < file->runs->len; i++)
    get_run (file, i)->first_row += first->first_row;
  for (guint i = 1; i < file->runs->len; i++) {
    SpecStoredRun *next = get_run (file, i);
    const gint64 step = repeats_interval (next - 1, next) ? get_last_offset (next - 1)
                                                          : find_stream_step (next - 1, next);
    /* Intervals are listed anew where their audio's length changes, which breaks nothing. */
    next->continued |= next->format.follows_clock && starts_when_due (next - 1, step);
    if (!place_after (next - 1, step, next, file->path, error))
      return FALSE;
  }
  return TRUE;
}

/* The part of an interval that holds no audio, and so leaves room for another file's. */
static gint64
get_idle_time (const SpecStoredRun *run)
{
  return run->times.audio == SPEC_UNKNOWN_TIME
      ? 0
      : MAX ((gint64) run->format.period.ticks - run->times.audio, 0);
}

static gint64
get_length (const Part *part)
{
  return spec_stored_run_get_end (&part->last) - part->first.position;
}

/* Whether two files tell of the same time, if the second starts `step` after the first one's last
 * run. Recordings that meet within an interval of the clock each have a row for it. */
static gboolean
overlap (const Part *part, const Part *next, gint64 step)
{
  const SpecStoredRun *last = &part->last;
  const gint64 reach = is_interval (last) ? spec_stored_run_get_offset (last, last->rows) -
          get_idle_time (last) - get_idle_time (&next->first)
                                          : get_last_offset (last);
  const gint64 shorter = MIN (get_length (part), get_length (next));
  const gboolean is_copy = memcmp (&part->first.times, &next->first.times, sizeof last->times) == 0;
  return step == SPEC_UNKNOWN_TIME || is_copy || reach - step >= MIN (LONGEST_OVERLAP, shorter / 2);
}

/* The step by the stream's time, if the same stream goes on in the next file. The system's clock
 * may have been set just between the two, but the stream's time is then seamless. */
static gint64
find_same_stream_step (const Part *part, const Part *next, Clock clock)
{
  const gint64 step = find_stream_step (&part->last, &next->first);
  const gint64 dated_step = measure_step (&part->last, &next->first, clock);
  const gboolean agrees = step != SPEC_UNKNOWN_TIME && dated_step != SPEC_UNKNOWN_TIME &&
      ABS (step - dated_step) < CLOCKS_TOLERANCE;
  const gboolean was_set_back = clock == CLOCK_UTC && dated_step > 0 && dated_step < step &&
      starts_when_due (&part->last, step);
  return agrees || was_set_back ? step : SPEC_UNKNOWN_TIME;
}

static gint
compare_parts (gconstpointer a, gconstpointer b, gpointer clock)
{
  const Part *one = a, *other = b;
  const Clock by = *(const Clock *) clock;
  /* Files that start in the same interval are ordered by their ends. */
  const gint64 keys[][2] = {{read_clock (&one->first, by), read_clock (&other->first, by)},
      {get_length (one), get_length (other)}};
  const gint64 *key = keys[keys[0][0] == keys[0][1]];
  return (key[0] > key[1]) - (key[0] < key[1]);
}

static gboolean
refuse_pair (const char *path, const char *other, const char *problem, GError **error)
{
  g_autofree char *name = g_filename_display_name (other);
  return spec_stored_refuse (path, error,
      "and %s %s. A folder is read as one result, so move one of them away, or open them one by "
      "one.",
      name, problem);
}

/* Sorts the parts, and finds the first that overlaps the one before it. Returns 0 for none. */
static guint
sort_parts (SpecStored *self, Clock clock)
{
  g_array_sort_with_data (self->parts, compare_parts, &clock);
  for (guint i = 1; i < self->parts->len; i++) {
    const Part *part = get_part (self, i - 1), *next = part + 1;
    if (find_same_stream_step (part, next, clock) == SPEC_UNKNOWN_TIME &&
        overlap (part, next, measure_step (&part->last, &next->first, clock)))
      return i;
  }
  return 0;
}

static gboolean
is_dated (const Part *part)
{
  return part->first.times.utc != SPEC_UNKNOWN_TIME;
}

static gboolean
order_parts (SpecStored *self, Clock *clock, GError **error)
{
  const Part *first = get_part (self, 0);
  for (guint i = 1; i < self->parts->len; i++)
    if (is_dated (first) != is_dated (first + i))
      return refuse_pair (first->path, first[i].path,
          "cannot be put in order, since only one of them has dates", error);

  *clock = is_dated (first) ? CLOCK_UTC : CLOCK_STREAM;
  guint late = sort_parts (self, *clock);
  if (late && *clock == CLOCK_STREAM)
    late = sort_parts (self, *clock = CLOCK_RUNNING);
  return !late ||
      refuse_pair (first[late - 1].path, first[late].path,
          *clock == CLOCK_UTC ? "cover the same time, as copies or two recorders do"
                              : "have no dates, and the one does not go on from the other",
          error);
}

/* Returns the time from the start of a file's last run to that of the next file. Where the two
 * overlap a little, the next one waits, and `delay` keeps that for a later gap to make up. */
static gint64
step_to_part (const Part *part, Part *next, Clock clock, gint64 *delay)
{
  const SpecStoredRun *last = &part->last;
  gint64 step = find_same_stream_step (part, next, clock);
  const gboolean is_same_stream = step != SPEC_UNKNOWN_TIME;
  if (!is_same_stream) {
    const gint64 due = measure_step (last, &next->first, clock) - *delay;
    const gboolean is_in_order = due >= get_last_offset (last) + !last->format.follows_clock;
    step = is_in_order ? due : spec_stored_run_get_end (last) - last->position;
    *delay = MIN (step - due, SPEC_LONGEST_TIME);
  }
  next->first.continued = (is_same_stream && is_continued_by (last, &next->first, step)) ||
      ((is_same_stream || last->format.follows_clock) && starts_when_due (last, step));
  return step;
}

/* Until now, each file's positions count from its own first run. */
static gboolean
join_parts (SpecStored *self, GError **error)
{
  Clock clock = CLOCK_UTC;
  if (!order_parts (self, &clock, error))
    return FALSE;
  /* Only an interval of the clock may start before 0, and it then reaches past that. */
  SpecStoredRun *first = &get_part (self, 0)->first;
  const gint64 earliest = is_interval (first) ? 1 - (gint64) first->format.period.ticks : 0;
  self->info.start = first->position = first->times.stream >= earliest ? first->times.stream : 0;
  gint64 delay = 0;
  for (guint i = 0; i < self->parts->len; i++) {
    Part *part = get_part (self, i);
    const gint64 step = i > 0 ? step_to_part (part - 1, part, clock, &delay) : 0;
    if ((i > 0 && !place_after (&part[-1].last, step, &part->first, part->path, error)) ||
        !place_after (&part->first, part->last.position, &part->last, part->path, error))
      return FALSE;
    part->first.first_row = self->info.rows;
    self->info.rows += part->rows;
    self->info.end = spec_stored_run_get_end (&part->last);
  }
  return TRUE;
}

/* Opening */

/* A stream may learn the date only after it has started, or lose it. Such a run is dated by the
 * nearest that has one, only to put the file in order. */
static SpecStoredRun
summarize_end (const SpecStoredFile *file, gboolean is_last)
{
  const guint count = file->runs->len;
  SpecStoredRun run = *get_run (file, is_last ? count - 1 : 0);
  for (guint i = 1; i < count && run.times.utc == SPEC_UNKNOWN_TIME; i++) {
    const SpecStoredRun *other = get_run (file, is_last ? count - 1 - i : i);
    if (other->times.utc != SPEC_UNKNOWN_TIME)
      run.times.utc =
          CLAMP (other->times.utc + run.position - other->position, 0, 3 * SPEC_LONGEST_TIME);
  }
  run.entry = run.format.settings = run.format.clip_settings = NULL;
  return run;
}

static void
note_remarks (SpecStored *self, const SpecStoredFile *file)
{
  if (file->incomplete_reason && self->incomplete_files++ == 0) {
    g_autofree char *name = g_filename_display_basename (file->path);
    self->info.incomplete_reason = self->is_folder
        ? g_strdup_printf ("%s: %s", name, file->incomplete_reason)
        : g_strdup (file->incomplete_reason);
  }
  GPtrArray *warnings = self->info.warnings;
  json_object *stored = spec_json_find (file->root, "warnings", json_type_array);
  for (gsize i = 0; stored && i < json_object_array_length (stored); i++) {
    const char *text = json_object_get_string (json_object_array_get_idx (stored, i));
    if (text && warnings->len <= SPEC_MOST_WARNINGS &&
        !g_ptr_array_find_with_equal_func (warnings, text, g_str_equal, NULL))
      g_ptr_array_add (warnings, g_strdup (text));
  }
}

static void
note_clipped (SpecStored *self, const SpecStoredFile *file)
{
  json_object *stored = spec_json_find (file->root, SPEC_CLIPPED_MEMBER, json_type_array);
  if (!stored && file->rows > 0)
    g_clear_pointer (&self->clipped, g_array_unref);
  for (guint i = 0; stored && self->clipped && i < json_object_array_length (stored); i++) {
    g_array_set_size (self->clipped, MAX (self->clipped->len, i + 1));
    g_array_index (self->clipped, guint64, i) +=
        json_object_get_uint64 (json_object_array_get_idx (stored, i));
  }
}

static void
take_format (SpecStored *self, const SpecStoredFile *file)
{
  json_object_put (self->root);
  g_free (self->root_path);
  self->root = json_object_get (file->root);
  self->root_path = g_strdup (file->path);
  self->info.format = file->format;
}

/* A file without rows has no say in what the rows are, unless no other has any. */
static gboolean
add_file (SpecStored *self, const char *path, GError **error)
{
  g_clear_pointer (&self->file, spec_stored_file_free);
  g_autoptr (SpecStoredFile) file = spec_stored_file_open (path, G_MAXUINT64, &self->cache, error);
  if (!file)
    return FALSE;
  self->info.files++;
  note_remarks (self, file);
  note_clipped (self, file);
  if (self->parts->len == 0 && (file->rows > 0 || !self->info.format.settings))
    take_format (self, file);
  if (file->rows == 0)
    return TRUE;

  g_autofree char *difference =
      spec_stored_format_find_difference (&self->info.format, &file->format);
  if (difference) {
    g_autofree char *problem = g_strconcat ("were made with ", difference, NULL);
    return refuse_pair (self->root_path, path, problem, error);
  }
  if (!place_runs (file, &(SpecStoredRun){.continued = get_run (file, 0)->continued}, error))
    return FALSE;
  const Part part = {g_strdup (path), file->inode, file->rows, summarize_end (file, FALSE),
      summarize_end (file, TRUE)};
  g_array_append_val (self->parts, part);
  if (!self->is_folder)
    self->file = g_steal_pointer (&file);
  return TRUE;
}

typedef struct {
  SpecStored *stored;
  GError **error;
  gboolean failed;
} Search;

static gboolean
add_if_result (gpointer data, const char *path, const GError *cause)
{
  Search *search = data;
  if (cause)
    g_set_error_literal (
        search->error, SPEC_READER_ERROR, SPEC_READER_ERROR_SYSTEM, cause->message);
  search->failed = cause ||
      (spec_stored_file_is_result (path) && !add_file (search->stored, path, search->error));
  return !search->failed;
}

static gboolean
add_folder (SpecStored *self, const char *path, GError **error)
{
  Search search = {self, error, FALSE};
  spec_walk_folder (path, add_if_result, &search);
  if (self->incomplete_files > 1) {
    g_autofree char *first = self->info.incomplete_reason;
    self->info.incomplete_reason =
        g_strdup_printf ("%s In all, %u files are not complete.", first, self->incomplete_files);
  }
  return !search.failed &&
      (self->info.files > 0 ||
          spec_stored_refuse (path, error, "is a folder with no result of gpuspectrogram."));
}

/* Makes `file` the one that holds this part. */
static gboolean
enter_part (SpecStored *self, const Part *part, GError **error)
{
  g_clear_pointer (&self->file, spec_stored_file_free);
  g_autoptr (SpecStoredFile) file =
      spec_stored_file_open (part->path, part->rows, &self->cache, error);
  if (!file)
    return FALSE;
  if (file->inode != part->inode || file->format.row_bytes != self->info.format.row_bytes ||
      get_run (file, 0)->times.stream != part->first.times.stream)
    return spec_stored_refuse (part->path, error, "was replaced while its folder was read.");
  if (!place_runs (file, &part->first, error))
    return FALSE;
  self->file = g_steal_pointer (&file);
  return TRUE;
}

static void
clear_part (gpointer part)
{
  g_free (((Part *) part)->path);
}

SpecStored *
spec_stored_open (const char *location, GError **error)
{
  g_autoptr (SpecStored) self = g_new0 (SpecStored, 1);
  self->is_folder = g_file_test (location, G_FILE_TEST_IS_DIR);
  self->info.warnings = g_ptr_array_new_with_free_func (g_free);
  self->clipped = g_array_new (FALSE, TRUE, sizeof (guint64));
  self->cache.text = g_string_new (NULL);
  self->parts = g_array_new (FALSE, FALSE, sizeof (Part));
  g_array_set_clear_func (self->parts, clear_part);
  if (!(self->is_folder ? add_folder : add_file) (self, location, error))
    return NULL;
  if (self->parts->len == 0)
    return g_steal_pointer (&self);

  /* A lone file stays open, so that another result may take its name meanwhile. */
  const Part *first = get_part (self, 0);
  if (!join_parts (self, error) ||
      !(self->file ? place_runs (self->file, &first->first, error)
                   : enter_part (self, first, error)))
    return NULL;
  take_format (self, self->file);
  return g_steal_pointer (&self);
}

void
spec_stored_free (SpecStored *self)
{
  g_clear_pointer (&self->file, spec_stored_file_free);
  g_array_unref (self->parts);
  g_clear_pointer (&self->clipped, g_array_unref);
  g_string_free (self->cache.text, TRUE);
  json_object_put (self->cache.members);
  json_object_put (self->root);
  g_free (self->root_path);
  g_ptr_array_unref (self->info.warnings);
  g_free (self->info.incomplete_reason);
  g_free (self);
}

typedef struct {
  const SpecReadingSettings *reading;
  gboolean has_result;
  gboolean has_recording;
} Survey;

static gboolean
survey_file (gpointer data, const char *path, const GError *cause)
{
  Survey *survey = data;
  survey->has_result = survey->has_result || (!cause && spec_stored_file_is_result (path));
  /* Without a rate, an array beside results is a filterbank or the like. */
  const SpecClaim least = survey->reading->sample_rate != 0 ? SPEC_CLAIM_ARRAY : SPEC_CLAIM_AUDIO;
  survey->has_recording = !cause && spec_judge_claim (path, survey->reading) >= least;
  return !survey->has_recording;
}

gboolean
spec_is_stored_result (const char *location, const SpecReadingSettings *reading)
{
  if (!g_file_test (location, G_FILE_TEST_IS_DIR))
    return g_file_test (location, G_FILE_TEST_IS_REGULAR) &&
        (spec_file_format_for_name (location) == SPEC_FILE_FORMAT_CSV ||
            spec_stored_file_is_result (location) || spec_stored_is_our_json (location));
  Survey survey = {.reading = reading};
  spec_walk_folder (location, survey_file, &survey);
  return survey.has_result && !survey.has_recording;
}

/* Reading */

const SpecStoredInfo *
spec_stored_get_info (const SpecStored *self)
{
  return &self->info;
}

/* Returns the index of the last item that starts at `row` or before it. Each item of `array` has a
 * run at `offset`. */
static guint
find_holder (GArray *array, gsize offset, guint64 row)
{
  const gsize size = g_array_get_element_size (array);
  guint low = 0;
  for (guint high = array->len; high - low > 1;) {
    const guint middle = (low + high) / 2;
    const SpecStoredRun *run = G_STRUCT_MEMBER_P (array->data, middle * size + offset);
    *(run->first_row <= row ? &low : &high) = middle;
  }
  return low;
}

const SpecStoredRun *
spec_stored_find_run (SpecStored *self, guint64 row, GError **error)
{
  g_return_val_if_fail (row < self->info.rows, NULL);
  if (!self->file || row - get_run (self->file, 0)->first_row >= self->file->rows) {
    const guint part = find_holder (self->parts, G_STRUCT_OFFSET (Part, first), row);
    if (!enter_part (self, get_part (self, part), error))
      return NULL;
  }
  return get_run (self->file, find_holder (self->file->runs, 0, row));
}

gboolean
spec_stored_find_row (SpecStored *self, gint64 position, guint64 *row, GError **error)
{
  *row = 0;
  for (guint64 end = position > self->info.start ? self->info.rows : 0; *row < end;) {
    const guint64 middle = (*row + end) / 2;
    const SpecStoredRun *run = spec_stored_find_run (self, middle, error);
    if (!run)
      return FALSE;
    const gboolean to_end = is_interval (run);
    const gint64 latest =
        run->position + spec_stored_run_get_offset (run, middle - run->first_row + to_end) - to_end;
    if (latest < position)
      *row = middle + 1;
    else
      end = middle;
  }
  return TRUE;
}

gboolean
spec_stored_read (SpecStored *self, guint64 first_row, guint64 count, void *values, GError **error)
{
  for (guint64 done = 0; done < count;) {
    const SpecStoredRun *run = spec_stored_find_run (self, first_row + done, error);
    if (!run)
      return FALSE;
    const guint64 index = first_row + done - run->first_row;
    const guint64 rows = MIN (count - done, run->rows - index);
    if (!spec_stored_file_read (self->file, run, index, rows,
            (guint8 *) values + done * self->info.format.row_bytes, error))
      return FALSE;
    done += rows;
  }
  return TRUE;
}

/* Describing */

static void
set_time (json_object *entry, const char *exact_name, gint64 time)
{
  json_object_object_add (
      entry, exact_name, time == SPEC_UNKNOWN_TIME ? NULL : json_object_new_int64 (time));
}

static gdouble
get_tuning (const SpecStoredFormat *format)
{
  return json_object_get_double (json_object_object_get (format->settings, "center-frequency"));
}

static const char *
describe_run (const SpecStored *self, const SpecStoredRun *run)
{
  json_object *entry = run->entry;
  spec_json_set_integer (
      entry, run->format.clip.frames ? "first_clip" : "first_frame", (gint64) run->first_row);
  set_time (entry, "start_time_ns", run->times.stream);
  const gint64 running = self->is_folder ? run->position : run->times.running;
  if (running != SPEC_UNKNOWN_TIME) {
    spec_json_set_number (entry, "running_time", (gdouble) running / SPEC_SECOND);
    set_time (entry, "running_time_ns", running);
  }
  json_object_object_del (entry, "start_utc_ns");
  if (run->times.utc != SPEC_UNKNOWN_TIME)
    set_time (entry, "start_utc_ns", run->times.utc);
  json_object_object_del (entry, "continued");
  if (run->continued && !run->format.follows_clock && run->first_row > 0)
    spec_json_set_boolean (entry, "continued", TRUE);

  static const char *const of_format[] = {"unit", "frame_period", "settings", "clip"};
  const gboolean is_retuned = run->format.settings == self->file->format.settings &&
      get_tuning (&run->format) != get_tuning (&self->info.format);
  for (guint i = 0; is_retuned && i < G_N_ELEMENTS (of_format); i++)
    if (json_object_object_get (self->file->root, of_format[i]))
      json_object_object_add (entry, of_format[i],
          json_object_get (json_object_object_get (self->file->root, of_format[i])));
  return spec_json_to_line (entry);
}

char *
spec_stored_describe (SpecStored *self, GError **error)
{
  static const char *const left_out[] = {"runs", "incomplete_reason", "warnings", NULL};
  const SpecStoredInfo *info = &self->info;
  g_autoptr (json_object) head = json_object_new_object ();
  json_object_object_foreach (self->root, name, member)
  {
    if (!g_strv_contains (left_out, name) && !(self->is_folder && g_str_equal (name, "batch")))
      json_object_object_add (head, name, json_object_get (member));
  }
  spec_json_set_boolean (head, "complete", !info->incomplete_reason);
  if (info->incomplete_reason)
    spec_json_set_text (head, "incomplete_reason", info->incomplete_reason);
  spec_json_set_counts (head, SPEC_CLIPPED_MEMBER, self->clipped);
  if (info->warnings->len > 0)
    spec_json_set_texts (head, "warnings", info->warnings);

  g_autoptr (GString) text = g_string_new ("{\"runs\": [");
  for (guint64 row = 0; row < info->rows;) {
    const SpecStoredRun *run = spec_stored_find_run (self, row, error);
    if (!run)
      return NULL;
    g_string_append (g_string_append (text, row ? ",\n" : ""), describe_run (self, run));
    row += run->rows;
  }
  g_string_append (g_string_append (text, "],"), spec_json_to_line (head) + strlen ("{"));
  return g_string_free (g_steal_pointer (&text), FALSE);
}
