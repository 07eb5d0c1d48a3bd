/* Reads recordings through spec_reader_open() for the tests in Python. Each line of standard input
 * is a request in JSON, and is answered by one line. One process serves many, since loading
 * FFmpeg costs more than reading a small file.
 *
 * A request has "path", and may have the reader's options, "output" (a file for the samples),
 * "measure", "step" (samples a read), and "spans": pairs of a position to seek to and a count.
 * With "callback", the file comes through the options' read function, as a "file" or a "pipe".
 * With "interrupt_after", is_interrupted says TRUE once it has been asked so many times. If
 * the reader was open by then, the spans are read again without interruption. */
#include "io/json.h"
#include <stdio.h>
#include <sys/stat.h>

#include "io/reader/decoder.h"

typedef struct {
  SpecReader *reader;
  FILE *output;
  gint64 step;
  json_object *runs; /* a step in UTC starts an entry too */
  gint64 next_utc;
} Reading;

static gint64
get_integer (json_object *request, const char *name, gint64 otherwise)
{
  json_object *member = json_object_object_get (request, name);
  return member ? json_object_get_int64 (member) : otherwise;
}

static void
note_run (Reading *reading, const SpecReaderPlace *place, gint64 count)
{
  const gboolean has_utc = place->utc != SPEC_NO_UTC;
  if (place->starts_run || (has_utc && ABS (place->utc - reading->next_utc) > 2)) {
    json_object *run = json_object_new_object ();
    spec_json_set_integer (run, "position", place->position);
    spec_json_set_integer (run, "count", 0);
    spec_json_set_boolean (run, "starts_run", place->starts_run);
    spec_json_set_number (run, "center_frequency", place->center_frequency);
    if (has_utc)
      spec_json_set_integer (run, "utc", place->utc);
    json_object_array_add (reading->runs, run);
  }
  json_object *run =
      json_object_array_get_idx (reading->runs, json_object_array_length (reading->runs) - 1);
  spec_json_set_integer (
      run, "count", json_object_get_int64 (json_object_object_get (run, "count")) + count);
  if (has_utc)
    reading->next_utc =
        place->utc + spec_samples_to_time (count, spec_reader_get_info (reading->reader)->rate);
}

static gboolean
read_span (Reading *reading, gint64 wanted, GError **error)
{
  const gsize sample_bytes = spec_reader_get_sample_bytes (reading->reader);
  const gint64 step = MIN (reading->step, (gint64) ((1 << 22) / sample_bytes));
  g_autofree void *samples = g_malloc (step * sample_bytes);
  gint64 count = 1;
  for (; wanted > 0 && count > 0; wanted -= MAX (count, 0)) {
    SpecReaderPlace place;
    count = spec_reader_read (reading->reader, samples, MIN (step, wanted), &place, error);
    if (count > 0)
      note_run (reading, &place, count);
    if (count > 0 && reading->output)
      fwrite (samples, sample_bytes, count, reading->output);
  }
  return count >= 0;
}

static void
read_as_asked (SpecReader *reader, json_object *request, json_object *answer, GError **error)
{
  const char *output = json_object_get_string (json_object_object_get (request, "output"));
  Reading reading = {.reader = reader,
      .output = output ? fopen (output, "wb") : NULL,
      .step = get_integer (request, "step", 50000),
      .runs = json_object_new_array ()};
  json_object_object_add (answer, "runs", reading.runs);
  if (json_object_get_boolean (json_object_object_get (request, "measure")))
    spec_json_set_integer (answer, "length", spec_reader_get_length (reader));

  json_object *spans =
      json_object_object_get (request, "spans") ? json_object_object_get (request, "spans") : NULL;
  for (guint i = 0; spans && !*error && i < json_object_array_length (spans); i++) {
    json_object *span = json_object_array_get_idx (spans, i);
    if (spec_reader_seek (
            reader, json_object_get_int64 (json_object_array_get_idx (span, 0)), error))
      read_span (&reading, json_object_get_int64 (json_object_array_get_idx (span, 1)), error);
  }
  if (!spans)
    read_span (&reading, G_MAXINT64, error);
  if (reading.output)
    fclose (reading.output);
}

static void
describe (SpecReader *reader, json_object *answer)
{
  const SpecReaderInfo *info = spec_reader_get_info (reader);
  spec_json_set_integer (answer, "format", info->format);
  spec_json_set_number (answer, "rate", info->rate);
  spec_json_set_integer (answer, "channels", info->channels);
  spec_json_set_boolean (answer, "is_iq", info->is_iq);
  spec_json_set_number (answer, "center_frequency", info->center_frequency);
  spec_json_set_number (answer, "jumps", reader->jumps);
  spec_json_set_text (answer, "encoding", info->encoding);
  spec_json_set_text (answer, "shortfall", spec_reader_get_shortfall (reader));
  json_object *warnings = json_object_new_array ();
  for (char *warning; (warning = spec_reader_take_warning (reader)); g_free (warning))
    json_object_array_add (warnings, spec_json_new_text (warning));
  json_object_object_add (answer, "warnings", warnings);
}

typedef struct {
  FILE *file;
  gboolean is_pipe;
  GThread *thread;
  gint64 polls_left;
} Caller;

static gssize
read_bytes (gpointer data, gint64 offset, void *buffer, gsize size)
{
  Caller *caller = data;
  g_assert_true (g_thread_self () == caller->thread);
  g_assert_true (caller->is_pipe ? ftell (caller->file) == offset
                                 : fseek (caller->file, offset, SEEK_SET) == 0);
  const gsize got = fread (buffer, 1, MIN (size, 1001), caller->file);
  return ferror (caller->file) ? -1 : (gssize) got;
}

static gboolean
is_interrupted (gpointer data)
{
  Caller *caller = data;
  return caller->polls_left-- <= 0;
}

static void
serve (json_object *request)
{
  const char *path = json_object_get_string (json_object_object_get (request, "path"));
  const char *callback = json_object_get_string (json_object_object_get (request, "callback"));
  Caller caller = {.file = callback ? fopen (path, "rb") : NULL,
      .is_pipe = g_strcmp0 (callback, "pipe") == 0,
      .thread = g_thread_self (),
      .polls_left = get_integer (request, "interrupt_after", G_MAXINT64)};
  struct stat status;
  const SpecReaderOptions options = {.data = &caller,
      .read = callback ? read_bytes : NULL,
      .size = !caller.is_pipe && stat (path, &status) == 0 ? status.st_size : -1,
      .is_interrupted = is_interrupted,
      .settings = {.time_format = (char *) spec_json_get_text (request, "time_format"),
          .utc_offset = json_object_get_double (json_object_object_get (request, "utc_offset")),
          .channels = get_integer (request, "channels", 0),
          .raw_format = (char *) spec_json_get_text (request, "raw_format"),
          .sample_rate = json_object_get_int64 (json_object_object_get (request, "sample_rate"))}};
  g_autoptr (json_object) answer = json_object_new_object ();
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecReader) reader = spec_reader_open (path, &options, &error);
  if (reader) {
    read_as_asked (reader, request, answer, &error);
    const gboolean was_interrupted =
        g_error_matches (error, SPEC_READER_ERROR, SPEC_READER_ERROR_INTERRUPTED);
    spec_json_set_boolean (answer, "was_interrupted", was_interrupted);
    if (was_interrupted) {
      caller.polls_left = G_MAXINT64;
      g_clear_error (&error);
      read_as_asked (reader, request, answer, &error);
    }
    describe (reader, answer);
  }
  if (caller.file)
    fclose (caller.file);
  if (error)
    spec_json_set_text (answer, "error", error->message);

  puts (spec_json_to_line (answer));
  fflush (stdout);
}

int
main (void)
{
  char *line = NULL;
  for (size_t room = 0; getline (&line, &room, stdin) > 0;) {
    g_autoptr (json_object) request = json_tokener_parse (line);
    serve (request);
  }
  free (line);
  return 0;
}
