#include "tests/backends/cases.h"

#define QUICK_LARGEST_SIZE 8192
#define QUICK_MOST_POINTS 40000

const gint cases_usual_sizes[USUAL_SIZE_COUNT] = {
    128, 256, 400, 512, 1024, 2048, 4096, 8192, 882, 250, 254, 401};

gboolean
cases_size_is_fused (const SpecSettings *settings)
{
  const gint fft_size = settings->fft_size;
  const gint most = settings->input == SPEC_INPUT_IQ ? 24000 : 48000;
  gint rest = fft_size;
  for (gint factor = 2; factor <= 7; factor++)
    while (rest % factor == 0)
      rest /= factor;
  return rest == 1 && fft_size % 2 == 0 && fft_size >= 16 && fft_size <= most;
}

/* Enough to fill some tiles of vector lanes or GPU threads, and part of another. */
static guint
usual_frames (gint fft_size)
{
  if (fft_size <= 1024)
    return 37;
  return fft_size <= 8192 ? 19 : 3;
}

static void
fill_defaults (Case *c, gint fft_size)
{
  if (!c->input.channels)
    c->input = (SpecInput){.format = SPEC_FORMAT_F32, .channels = 1, .rate = c->input.rate};
  if (!c->input.rate)
    c->input.rate = 16000;
  if (c->amplitude == 0)
    c->amplitude = 0.9;
  if (!c->frames)
    c->frames = usual_frames (fft_size);
  if (!c->jobs_in_flight)
    c->jobs_in_flight = 2;
  if (!c->memory_limit)
    c->memory_limit = 256 << 20;
}

void
cases_add (CaseList *list, Case c, const char *settings, ...)
{
  va_list arguments;
  va_start (arguments, settings);
  g_autofree char *text = g_strdup_vprintf (settings, arguments);
  va_end (arguments);

  const gint fft_size = spec_test_settings (text).fft_size;
  const guint index = list->count++, interval = list->group->quick_interval;
  fill_defaults (&c, fft_size);
  if (list->quick) {
    if (interval == 0 || index % interval != 0 || fft_size > QUICK_LARGEST_SIZE)
      return;
    c.frames = MIN (c.frames, MAX (QUICK_MOST_POINTS / fft_size / c.input.channels, 3));
  }

  c.number = index + list->seed;
  c.name = g_strdup_printf ("%s/%u", list->group->name, index);
  c.settings = g_steal_pointer (&text);
  g_ptr_array_add (list->cases, g_memdup2 (&c, sizeof c));
}
