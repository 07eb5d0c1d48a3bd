/* Finds the runs in a triggered recording of an AudioMoth.
 *
 * In place of a silence the recorder stores a marker of 256 samples. Its first 32 are 1 or -1, and
 * spell a number, lowest bit first. The rest are 0. The silence lasted that number times 256
 * samples. At the file's start and end, the recorder stores zeros for a silence instead, but
 * at most one of its buffers. */
#include "io/reader/decoder.h"

enum {
  MARKER_SAMPLES = 256,
  MARKER_BITS = 32,
  MOST_BLOCKS = 1 << 23, /* a whole recording would fit a WAV file */
  BUFFER_SAMPLES = 16384,
  STEP_SAMPLES = 65536,
  LEAP = 200, /* fewer samples than a marker has zeros */
};

typedef struct {
  GArray *runs;
  double rate;
  guint markers;
  gint64 zeros; /* in a row, up to the last sample */
  guint signs;  /* how many samples in a row were 1 or -1 before those */
  guint32 number;
} Search;

static SpecStoredRun *
get_last_run (const Search *search)
{
  return &g_array_index (search->runs, SpecStoredRun, search->runs->len - 1);
}

/* The stored samples from `first` up to `end` stand for a silence of `length` samples. */
static void
add_gap (Search *search, gint64 first, gint64 end, gint64 length)
{
  SpecStoredRun *last = get_last_run (search);
  last->end = first;
  const gint64 position = last->position + first - last->first + length;
  const SpecStoredRun next = {.first = end,
      .end = G_MAXINT64,
      .position = position,
      .time = spec_utc_add_samples (0, position, search->rate)};
  g_array_append_val (search->runs, next);
}

static void
take_sample (Search *search, gint64 index, gint16 value)
{
  if (value != 0) {
    if (search->zeros == index && index >= MARKER_SAMPLES)
      add_gap (search, 0, index, index);
    const guint signs_before = search->zeros > 0 ? 0 : search->signs;
    search->signs = ABS (value) == 1 ? signs_before + 1 : 0;
    search->number = search->number >> 1 | (guint32) (value > 0) << (MARKER_BITS - 1);
    search->zeros = 0;
  } else if (++search->zeros == MARKER_SAMPLES - MARKER_BITS && search->signs >= MARKER_BITS &&
      search->number > 0 && search->number <= MOST_BLOCKS) {
    add_gap (
        search, index + 1 - MARKER_SAMPLES, index + 1, (gint64) search->number * MARKER_SAMPLES);
    search->markers++;
  }
}

gboolean
spec_is_named_triggered (const char *path)
{
  const char *dot = strrchr (path, '.');
  return dot && dot - path > 6 && dot[-1] == 'T' && strspn (dot - 7, "0123456789") == 6;
}

gboolean
spec_triggered_find_runs (SpecReader *reader, gboolean is_named_so, GError **error)
{
  if (reader->info.format != SPEC_FORMAT_S16 || reader->info.channels != 1)
    return TRUE;
  g_autoptr (GArray) runs = g_array_new (FALSE, FALSE, sizeof (SpecStoredRun));
  g_array_append_vals (runs, &(SpecStoredRun){.end = G_MAXINT64}, 1);
  Search search = {.runs = runs, .rate = reader->info.rate};
  g_autofree gint16 *samples = g_new (gint16, STEP_SAMPLES);
  gint64 length = 0, count = 0;
  gboolean is_expanded = FALSE;
  while (
      !is_expanded && (count = spec_reader_read (reader, samples, STEP_SAMPLES, NULL, error)) > 0) {
    for (gint64 i = 0; i < count; i++) {
      /* No marker ends before a loud sample that is this near. */
      while (search.zeros == 0 && i + LEAP < count && ABS (samples[i + LEAP]) > 1)
        i += LEAP;
      take_sample (&search, length + i, samples[i]);
      is_expanded |= search.zeros > 2 * BUFFER_SAMPLES && search.markers == 0 && !is_named_so;
    }
    length += count;
  }
  if (count < 0 || !spec_reader_seek (reader, 0, error))
    return FALSE;
  if (is_expanded)
    return TRUE;

  const gint64 last_first = get_last_run (&search)->first;
  if (search.zeros >= MIN (MARKER_SAMPLES, length - last_first)) {
    const gint64 first = MAX (length - search.zeros, last_first);
    add_gap (&search, first, length, length - first);
  }
  reader->length = length;
  reader->measured = TRUE;
  /* A file that was expanded keeps its comment, but has no markers and another name. */
  if (search.markers > 0 || is_named_so)
    reader->runs = g_steal_pointer (&runs);
  return TRUE;
}
