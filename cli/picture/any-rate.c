#include "cli/picture/any-rate.h"

#include <glib/gstdio.h>

#include "cli/arguments.h"
#include "cli/array.h"
#include "cli/terminal.h"
#include "io/folders.h"
#include "io/reader/endings.h"

/* For fit_to_recording (), which is given no data of its own. */
static SpecPictureSubject picture;
static SpecChoices *chosen;

/* Returns NULL for a pipe. The analysis tells of any fault. */
static SpecReader *
open_unless_pipe (const char *input)
{
  const SpecReaderOptions options = {.settings = *spec_arguments_get_reading ()};
  return !g_str_equal (input, "-") &&
          g_file_test (input, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)
      ? spec_reader_open (input, &options, NULL)
      : NULL;
}

static gboolean
find_first_rate (gpointer data, const char *path, const GError *error)
{
  if (error || spec_judge_claim (path, spec_arguments_get_reading ()) < SPEC_CLAIM_AUDIO)
    return TRUE;
  g_autoptr (SpecReader) reader = open_unless_pipe (path);
  if (reader)
    *(gdouble *) data = spec_reader_get_info (reader)->rate;
  return !reader;
}

gboolean
spec_picture_needs_any_rate (const char *input)
{
  gdouble rate = spec_arguments_get_reading ()->sample_rate;
  if (rate == 0 && g_file_test (input, G_FILE_TEST_IS_DIR)) {
    spec_walk_folder (input, find_first_rate, &rate);
  } else if (rate == 0) {
    g_autoptr (SpecReader) reader = open_unless_pipe (input);
    rate = reader ? spec_reader_get_info (reader)->rate : 0;
  }
  return !spec_rate_is_int (rate);
}

/* Returns 0 if they are not known. */
static gdouble
measure_seconds (const GpuSpectrogramRequest *request)
{
  g_autoptr (SpecReader) reader = open_unless_pipe (request->location);
  const gint64 length = reader ? spec_reader_get_length (reader) : -1;
  gint64 end = request->end;
  if (length >= 0)
    end = MIN (
        spec_samples_to_time (length, spec_reader_get_info (reader)->rate), end ? end : G_MAXINT64);
  return (gdouble) MAX (end - request->start, 0) / SPEC_SECOND;
}

static gboolean
fit_to_recording (SpecChoices *choices, const SpecReaderInfo *recording, GError **error)
{
  picture.rate = recording->rate;
  picture.channels = (gint) recording->channels;
  spec_picture_average_pairs (choices);
  if (!spec_picture_choose_analysis (choices, &picture, error))
    return FALSE;
  spec_choices_copy (chosen, choices);
  return TRUE;
}

/* The result records those about the recording, and so drawing it tells them. */
static void
warn_of_the_rest (void *data, GpuSpectrogramWarning kind, const char *text)
{
  if (kind != GPU_SPECTROGRAM_WARNING_RECORDING)
    spec_say ("WARNING: %s", text);
}

gboolean
spec_temporary_result_write (SpecTemporaryResult *self, const char *input, char **settings,
    const SpecPictureSubject *subject, gint64 margin, GError **error)
{
  g_auto (SpecChoices) choices = {0};
  GpuSpectrogramRequest request;
  if (!spec_arguments_parse (settings, &choices, error) ||
      !spec_array_make_request (&request, input, error) ||
      !(self->folder = g_dir_make_tmp ("gpuspectrogram-XXXXXX", error)))
    return FALSE;
  picture = *subject;
  picture.seconds = measure_seconds (&request);
  chosen = &self->choices;
  request.output = self->path = g_build_filename (self->folder, "spectra.npy", NULL);
  request.warn = warn_of_the_rest;
  request.start -= MIN (request.start, margin);
  request.end += request.end ? margin : 0;

  g_autoptr (GpuSpectrogramExtractor) extractor = spec_extractor_new (&choices, fit_to_recording);
  const GpuSpectrogramSummary *summary = spec_array_extract (extractor, &request, error);
  self->backend = summary ? g_intern_string (summary->backend) : NULL;
  return summary != NULL;
}

void
spec_temporary_result_clear (SpecTemporaryResult *self)
{
  if (self->path) {
    g_autofree char *json_path = spec_result_dup_json_path (self->path);
    g_remove (json_path);
    g_remove (self->path);
    g_rmdir (self->folder);
  }
  g_clear_pointer (&self->path, g_free);
  g_clear_pointer (&self->folder, g_free);
  spec_choices_clear (&self->choices);
}
