/* Reads recordings through spec_source_open() for the tests in Python. Each line of standard input
 * is a request in JSON, and is answered by one line. One process serves many, since starting
 * GStreamer costs more than reading a small file.
 *
 * A request has "path", and may have the reader's options, "output" (a file for the samples),
 * "measure", "step" (samples a read), and "spans": pairs of a position to seek to and a count.
 * With "callback", the file comes through the options' read function, as a "file" or a "pipe".
 * With "interrupt_after", is_interrupted says TRUE once it has been asked so many times. */
#include <json-glib/json-glib.h>
#include <stdio.h>
#include <sys/stat.h>

#include "gst/elements/source/open.h"

typedef struct {
  SpecReader *reader;
  FILE *output;
  gint64 step;
  JsonArray *runs; /* a step in UTC starts an entry too */
  gint64 next_utc;
} Reading;

static void
note_run (Reading *reading, const SpecReaderPlace *place, gint64 count)
{
  const gboolean has_utc = place->utc != SPEC_NO_UTC;
  if (place->starts_run || (has_utc && ABS (place->utc - reading->next_utc) > 2)) {
    JsonObject *run = json_object_new ();
    json_object_set_int_member (run, "position", place->position);
    json_object_set_int_member (run, "count", 0);
    json_object_set_boolean_member (run, "starts_run", place->starts_run);
    if (has_utc)
      json_object_set_int_member (run, "utc", place->utc);
    json_array_add_object_element (reading->runs, run);
  }
  JsonObject *run =
      json_array_get_object_element (reading->runs, json_array_get_length (reading->runs) - 1);
  json_object_set_int_member (run, "count", json_object_get_int_member (run, "count") + count);
  if (has_utc)
    reading->next_utc =
        place->utc + count * 1000000000 / spec_reader_get_info (reading->reader)->rate;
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
read_as_asked (SpecReader *reader, JsonObject *request, JsonObject *answer, GError **error)
{
  const char *output = json_object_get_string_member_with_default (request, "output", NULL);
  Reading reading = {.reader = reader,
      .output = output ? fopen (output, "wb") : NULL,
      .step = json_object_get_int_member_with_default (request, "step", 50000),
      .runs = json_array_new ()};
  json_object_set_array_member (answer, "runs", reading.runs);
  if (json_object_get_boolean_member_with_default (request, "measure", FALSE))
    json_object_set_int_member (answer, "length", spec_reader_get_length (reader));

  JsonArray *spans = json_object_has_member (request, "spans")
      ? json_object_get_array_member (request, "spans")
      : NULL;
  for (guint i = 0; spans && !*error && i < json_array_get_length (spans); i++) {
    JsonArray *span = json_array_get_array_element (spans, i);
    if (spec_reader_seek (reader, json_array_get_int_element (span, 0), error))
      read_span (&reading, json_array_get_int_element (span, 1), error);
  }
  if (!spans)
    read_span (&reading, G_MAXINT64, error);
  if (reading.output)
    fclose (reading.output);
}

static void
describe (SpecReader *reader, JsonObject *answer)
{
  const SpecReaderInfo *info = spec_reader_get_info (reader);
  json_object_set_int_member (answer, "format", info->format);
  json_object_set_int_member (answer, "rate", info->rate);
  json_object_set_int_member (answer, "channels", info->channels);
  json_object_set_boolean_member (answer, "is_iq", info->is_iq);
  json_object_set_double_member (answer, "center_frequency", info->center_frequency);
  json_object_set_string_member (answer, "encoding", info->encoding);
  json_object_set_string_member (answer, "shortfall", spec_reader_get_shortfall (reader));
  JsonArray *warnings = json_array_new ();
  for (char *warning; (warning = spec_reader_take_warning (reader)); g_free (warning))
    json_array_add_string_element (warnings, warning);
  json_object_set_array_member (answer, "warnings", warnings);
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
serve (JsonObject *request)
{
  const char *path = json_object_get_string_member (request, "path");
  const char *callback = json_object_get_string_member_with_default (request, "callback", NULL);
  Caller caller = {.file = callback ? fopen (path, "rb") : NULL,
      .is_pipe = g_strcmp0 (callback, "pipe") == 0,
      .thread = g_thread_self (),
      .polls_left =
          json_object_get_int_member_with_default (request, "interrupt_after", G_MAXINT64)};
  struct stat status;
  const SpecReaderOptions options = {.data = &caller,
      .read = callback ? read_bytes : NULL,
      .size = !caller.is_pipe && stat (path, &status) == 0 ? status.st_size : -1,
      .is_interrupted = is_interrupted,
      .time_format = json_object_get_string_member_with_default (request, "time_format", NULL),
      .utc_offset = json_object_get_double_member_with_default (request, "utc_offset", 0),
      .raw_format = json_object_get_string_member_with_default (request, "raw_format", NULL),
      .sample_rate = json_object_get_int_member_with_default (request, "sample_rate", 0)};
  g_autoptr (JsonObject) answer = json_object_new ();
  g_autoptr (GError) error = NULL;
  g_autoptr (SpecReader) reader = spec_source_open (path, &options, &error);
  if (reader) {
    read_as_asked (reader, request, answer, &error);
    describe (reader, answer);
  }
  if (caller.file)
    fclose (caller.file);
  if (error)
    json_object_set_string_member (answer, "error", error->message);

  g_autoptr (JsonNode) root = json_node_init_object (json_node_alloc (), answer);
  g_autofree char *line = json_to_string (root, FALSE);
  puts (line);
  fflush (stdout);
}

int
main (void)
{
  char *line = NULL;
  for (size_t room = 0; getline (&line, &room, stdin) > 0;) {
    g_autoptr (JsonNode) request = json_from_string (line, NULL);
    serve (json_node_get_object (request));
  }
  free (line);
  return 0;
}
