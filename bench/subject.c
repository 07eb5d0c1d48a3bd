#include "bench/subject.h"

#include "engine/plan/choices.h"
#include <stdio.h>
#include <time.h>
#include <unistd.h>

gint64
subject_get_int (const Subject *subject, const char *name)
{
  return json_object_get_int64 (json_object_object_get (subject->request, name));
}

const char *
subject_get_string (const Subject *subject, const char *name)
{
  return json_object_get_string (json_object_object_get (subject->request, name)) ?: "";
}

gsize
subject_row_bytes (const Subject *subject)
{
  return spec_shape_frame_bytes (&subject->plan->output);
}

gsize
subject_sample_bytes (const Subject *subject)
{
  return spec_input_sample_bytes (&subject->plan->input);
}

void
subject_probe (Subject *subject, const void *rows, gint64 first, gint64 count)
{
  json_object *wanted = json_object_object_get (subject->request, "probes");
  const gsize bytes = subject_row_bytes (subject);
  for (gsize i = subject->probes->len / bytes; i < json_object_array_length (wanted); i++) {
    const gint64 row = json_object_get_int64 (json_object_array_get_idx (wanted, i)) - first;
    if (row < 0 || row >= count)
      return;
    g_byte_array_append (subject->probes, (const guint8 *) rows + row * bytes, bytes);
  }
}

gboolean
subject_fill_noise (const Subject *subject, guint8 *to, gsize bytes, GError **error)
{
  g_autofree char *noise = NULL;
  gsize period;
  if (!g_file_get_contents (subject_get_string (subject, "noise"), &noise, &period, error))
    return FALSE;
  for (gsize done = 0; done < bytes; done += period)
    memcpy (to + done, noise, MIN (period, bytes - done));
  return TRUE;
}

gdouble
subject_read_clock (const Subject *subject)
{
  const gboolean cpu_time = g_str_equal (subject_get_string (subject, "clock"), "cpu");
  struct timespec now;
  clock_gettime (cpu_time ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC, &now);
  return (gdouble) now.tv_sec + (gdouble) now.tv_nsec * 1e-9;
}

void
subject_add_seconds (Subject *subject, gdouble seconds)
{
  g_array_append_val (subject->seconds, seconds);
}

static gboolean
make_plan (Subject *subject, GError **error)
{
  const gboolean s16 = g_str_equal (subject_get_string (subject, "format"), "S16LE");
  const SpecInput input = {.format = s16 ? SPEC_FORMAT_S16 : SPEC_FORMAT_F32,
      .channels = subject_get_int (subject, "channels"),
      .rate = subject_get_int (subject, "rate")};
  SpecChoices choices = {0};
  SpecSettings settings;
  if (!spec_choices_parse (&choices, subject_get_string (subject, "settings"), error))
    return FALSE;
  spec_choices_resolve (&choices, &settings);
  subject->plan = spec_plan_new (&settings, &input, error);
  if (!subject->plan)
    return FALSE;
  subject->samples = subject_get_int (subject, "samples");
  subject->frames = spec_plan_count_frames (subject->plan, subject->samples);
  return TRUE;
}

static void
subject_free (Subject *subject)
{
  subject->klass->close (subject);
  g_clear_pointer (&subject->plan, spec_plan_unref);
  json_object_put (subject->request);
  g_byte_array_unref (subject->probes);
  g_array_unref (subject->seconds);
  g_free (subject);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Subject, subject_free)

static Subject *
open_subject (
    const SubjectClass *const *classes, json_object *request, json_object *reply, GError **error)
{
  const char *name = json_object_get_string (json_object_object_get (request, "open"));
  while (*classes && !g_str_equal ((*classes)->name, name))
    classes++;
  if (!*classes) {
    g_set_error (error, SPEC_ERROR, SPEC_ERROR_UNSUPPORTED, "There is no subject %s.", name);
    return NULL;
  }

  Subject *subject = g_malloc0 ((*classes)->size);
  subject->klass = *classes;
  subject->request = json_object_get (request);
  subject->probes = g_byte_array_new ();
  subject->seconds = g_array_new (FALSE, FALSE, sizeof (gdouble));
  const gboolean planned =
      !json_object_object_get (request, "settings") || make_plan (subject, error);
  if (!planned || !subject->klass->open (subject, error)) {
    subject_free (subject);
    return NULL;
  }

  g_autofree char *probes = g_base64_encode (subject->probes->data, subject->probes->len);
  spec_json_set_text (reply, "probes", probes);
  spec_json_set_text (reply, "variant", subject->variant);
  return subject;
}

static gint64
read_resident_bytes (void)
{
  g_autofree char *text = NULL;
  if (!g_file_get_contents ("/proc/self/statm", &text, NULL, NULL) || !strchr (text, ' '))
    return 0;
  return g_ascii_strtoll (strchr (text, ' '), NULL, 10) * sysconf (_SC_PAGESIZE);
}

static void
run_subject (Subject *subject, guint count, json_object *reply, GError **error)
{
  g_array_set_size (subject->seconds, 0);
  if (!subject->klass->run (subject, count, error))
    return;
  json_object *seconds = json_object_new_array ();
  for (guint i = 0; i < subject->seconds->len; i++)
    json_object_array_add (
        seconds, json_object_new_double (g_array_index (subject->seconds, gdouble, i)));
  json_object_object_add (reply, "seconds", seconds);
  spec_json_set_integer (reply, "host_bytes", read_resident_bytes ());
  spec_json_set_integer (reply, "device_bytes", subject->device_bytes);
}

static void
answer (const SubjectClass *const *classes, Subject **subject, const char *line)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (json_object) reply = json_object_new_object ();
  g_autoptr (json_object) request = json_tokener_parse (line);
  if (!request)
    g_set_error (&error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "The request is not JSON.");

  if (request && *subject && json_object_object_get (request, "run")) {
    run_subject (
        *subject, json_object_get_int64 (json_object_object_get (request, "run")), reply, &error);
  } else if (request) {
    g_clear_pointer (subject, subject_free);
    if (json_object_object_get (request, "open"))
      *subject = open_subject (classes, request, reply, &error);
  }

  if (error)
    spec_json_set_text (reply, "error", error->message);
  puts (spec_json_to_line (reply));
  fflush (stdout);
}

int
subject_serve (const SubjectClass *const *classes)
{
  g_autoptr (Subject) subject = NULL;
  char *line = NULL;
  size_t capacity = 0;
  while (getline (&line, &capacity, stdin) > 0)
    answer (classes, &subject, line);
  free (line);
  return 0;
}
