#include "tests/backends/guarded-job.h"

#include "engine/backend/gpu.h"
#include "tests/support/compare.h"

#define GUARD_FLOATS 1024
#define POISON (-0x1.feedp+126f)

typedef struct {
  gint64 first, end;
} Range;

static void
include_sample (Range *range, gint64 index, gint64 run_samples)
{
  if (index < 0 || index >= run_samples)
    return;
  range->first = MIN (range->first, index);
  range->end = MAX (range->end, index + 1);
}

/* The real samples that the job's windows read; `first` is not below `end` if there are none. */
static Range
samples_read (const SpecPlan *plan, const SpecSegment *segment)
{
  const SpecSettings *s = &plan->settings;
  const gboolean reads_previous =
      s->preemphasis != 0 && s->preemphasis_mode == SPEC_PREEMPHASIS_STREAM;
  Range range = {G_MAXINT64, 0};
  for (guint frame = 0; frame < segment->frames; frame++) {
    const gint64 start = spec_segment_window_start (plan, segment) + (gint64) frame * s->hop_size;
    const gboolean inside = start >= 0 && start + s->window_size <= segment->run_samples;
    const gint step = inside ? MAX (s->window_size - 1, 1) : 1;
    for (gint64 position = start; position < start + s->window_size; position += step) {
      const gint64 index = spec_padded_index (s->padding, position, segment->run_length);
      include_sample (&range, index, segment->run_samples);
      if (reads_previous)
        include_sample (&range, index - 1, segment->run_samples);
    }
  }
  return range;
}

/* The input samples that a range of run positions is made from. */
static Range
to_input (const SpecPlan *plan, Range positions)
{
  if (!plan->resampling)
    return positions;
  const gint64 first = spec_resampling_input_start (plan->resampling, MAX (positions.first, 0));
  return (Range){first, spec_resampling_input_end (plan->resampling, positions.end - 1)};
}

static gboolean
choose_samples (const SpecPlan *plan, gint64 input_samples, SpecSegment *segment, gboolean tight,
    GError **error)
{
  const gint64 first =
      spec_segment_window_start (plan, segment) - plan->window_offset - SPEC_SAMPLES_BEFORE_SPAN;
  const Range spans = {first, first + spec_segment_max_positions (plan, segment->frames)};
  const Range read = samples_read (plan, segment);
  if (read.first < read.end && (read.first < spans.first || read.end > spans.end))
    return spec_test_fail (error, "the job contract leaves out samples that the frames read");

  const Range range = to_input (plan, tight && read.first < read.end ? read : spans);
  segment->first_sample = CLAMP (range.first, 0, input_samples);
  segment->sample_count = CLAMP (range.end, 0, input_samples) - segment->first_sample;
  if (!tight && range.end <= input_samples)
    segment->run_samples = segment->run_length = SPEC_RUN_OPEN;
  return TRUE;
}

static void
free_block (SpecMemoryKind kind, void *block)
{
  if (kind == SPEC_MEMORY_PLAIN)
    g_free (block);
  else if (block)
    spec_gpu_free (0, kind, block);
}

/* Takes `plain`, and returns its bytes in that kind of memory. */
static void *
move_block (void *plain, gsize size, SpecMemoryKind kind, GError **error)
{
  if (kind == SPEC_MEMORY_PLAIN)
    return plain;
  void *block = spec_gpu_alloc (0, kind, size, error);
  if (block && !spec_gpu_copy (0, block, plain, size, error)) {
    free_block (kind, block);
    block = NULL;
  }
  g_free (plain);
  return block;
}

static gboolean
place_samples (GuardedJob *guarded, const Trial *trial, GError **error)
{
  SpecSegment *segment = &guarded->segment;
  const SpecInput *input = &trial->plan->input;
  if (segment->sample_count == 0)
    return TRUE;

  gsize size;
  g_autofree guint8 *encoded = spec_signal_encode (
      &trial->signal, input, segment->first_sample, segment->sample_count, &size);
  const gsize unit = input->format == SPEC_FORMAT_S24 ? 1 : spec_format_bytes (input->format);
  const gsize gap = guarded->misalignment * unit;
  const gsize planes = input->planar ? input->channels : 1, plane_size = size / planes;

  /* A gap lies before each plane. As floats its bytes are NaN, and as integers loud. */
  const gsize total = planes * (gap + plane_size);
  const gboolean is_float = input->format >= SPEC_FORMAT_F32;
  guint8 *block = memset (g_malloc (total), is_float ? 0xff : 0x7f, total);
  for (gsize plane = 0; plane < planes; plane++)
    memcpy (block + gap + plane * (gap + plane_size), encoded + plane * plane_size, plane_size);

  guarded->samples_block = move_block (block, total, guarded->job.samples_memory, error);
  if (!guarded->samples_block)
    return FALSE;
  segment->samples = guarded->samples_block + gap;
  segment->plane_stride = input->planar ? gap + plane_size : 0;
  return TRUE;
}

static gsize
block_floats (const GuardedJob *guarded)
{
  return guarded->output_floats + 2 * guarded->guard_floats;
}

static gboolean
place_output (GuardedJob *guarded, const SpecPlan *plan, GError **error)
{
  const gsize unit = plan->settings.output == SPEC_OUTPUT_COMPLEX ? 2 : 1;
  guarded->guard_floats = GUARD_FLOATS + guarded->misalignment * unit;
  guarded->output_floats =
      spec_segment_output_bytes (plan, &guarded->segment, guarded->job.partial) / sizeof (float);

  const gsize count = block_floats (guarded);
  float *block = g_new (float, count);
  for (gsize i = 0; i < count; i++)
    block[i] = POISON;
  guarded->output_block =
      move_block (block, count * sizeof (float), guarded->job.output_memory, error);
  if (!guarded->output_block)
    return FALSE;
  guarded->segment.output = guarded->output_block + guarded->guard_floats;
  return TRUE;
}

GuardedJob *
guarded_job_new (const Trial *trial, const SpecSegment *frames, gboolean partial,
    const Placement *placement, GError **error)
{
  g_autoptr (GuardedJob) guarded = g_new0 (GuardedJob, 1);
  guarded->misalignment = placement->misalignment;
  guarded->segment = *frames;
  guarded->job =
      (SpecJob){&guarded->segment, 1, placement->samples_memory, placement->output_memory, partial};
  guarded->segment.run_samples = spec_plan_run_samples (trial->plan, trial->signal.length);
  guarded->segment.run_length = spec_plan_run_length (trial->plan, trial->signal.length);

  if (choose_samples (
          trial->plan, trial->signal.length, &guarded->segment, placement->tight, error) &&
      place_samples (guarded, trial, error) && place_output (guarded, trial->plan, error))
    return g_steal_pointer (&guarded);
  guarded_job_blame (guarded, error);
  return NULL;
}

void
guarded_job_free (GuardedJob *guarded)
{
  free_block (guarded->job.samples_memory, guarded->samples_block);
  free_block (guarded->job.output_memory, guarded->output_block);
  g_free (guarded->download);
  g_free (guarded);
}

gboolean
guarded_job_collect (GuardedJob *guarded, GError **error)
{
  const gsize count = block_floats (guarded);
  guarded->download = g_new (float, count);
  guarded->result = guarded->download + guarded->guard_floats;
  if (guarded->job.output_memory != SPEC_MEMORY_DEVICE)
    memcpy (guarded->download, guarded->output_block, count * sizeof (float));
  else if (!spec_gpu_copy (
               0, guarded->download, guarded->output_block, count * sizeof (float), error))
    return FALSE;

  for (gsize i = 0; i < count; i++) {
    const gssize index = (gssize) i - (gssize) guarded->guard_floats;
    const gboolean inside = index >= 0 && (gsize) index < guarded->output_floats;
    if (inside == (guarded->download[i] == POISON))
      return spec_test_fail (error, "float %" G_GSSIZE_FORMAT " of %" G_GSIZE_FORMAT " was %s",
          index, guarded->output_floats, inside ? "not written" : "written, outside the output");
  }
  return TRUE;
}

gboolean
guarded_job_blame (const GuardedJob *guarded, GError **error)
{
  static const char *const kinds[] = {"plain", "pinned", "device"};
  const SpecSegment *segment = &guarded->segment;
  g_autofree char *run = segment->run_samples == SPEC_RUN_OPEN
      ? g_strdup ("an open run")
      : g_strdup_printf ("%" G_GINT64_FORMAT, segment->run_samples);
  g_prefix_error (error,
      "%s job of frames %" G_GINT64_FORMAT "+%u, samples %" G_GINT64_FORMAT "+%" G_GINT64_FORMAT
      " of %s, %s to %s, misaligned by %u: ",
      guarded->job.partial ? "partial" : "whole", segment->first_frame, segment->frames,
      segment->first_sample, segment->sample_count, run, kinds[guarded->job.samples_memory],
      kinds[guarded->job.output_memory], guarded->misalignment);
  return FALSE;
}
