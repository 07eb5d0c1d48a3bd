/* The step of remove-trend on the GPU. */
#include "cuda/gpu-backend.h"

/* That is all the arguments that a launch may have. */
G_STATIC_ASSERT (sizeof (SpecTrendArgs) <= 4096);

gboolean
spec_gpu_detrender_prepare (SpecGpuBackend *backend, GError **error)
{
  SpecGpuDetrender *self = &backend->detrender;
  const SpecSource *input = &backend->source;
  /* The quicker kernel reads only simple windows, and a short run's mirrored ones are not. */
  const gboolean is_wide = !input->is_simple || spec_padding_mirrors (input->padding);
  const guint threads =
      spec_divide_up (input->window_size, is_wide ? SPEC_TREND_DOUBLES : SPEC_TREND_FLOATS);
  self->input = *input;
  self->kernel = is_wide ? SPEC_KERNEL_WIDE_TRENDS : SPEC_KERNEL_TRENDS;
  self->args = (SpecTrendArgs){
      .fit = backend->plan->frame->frame.trend,
      .team_bits = g_bit_storage (CLAMP (threads, 2, SPEC_TREND_THREADS) - 1),
      .chunks = spec_divide_up (threads, SPEC_TREND_THREADS),
      .pitch = spec_round_up (input->window_size, 2),
      .writes_pairs = input->is_iq && input->channels == 1,
  };
  /* Kernels count the buffer's samples in 32 bits too. */
  backend->parent.max_frames = MIN (backend->parent.max_frames, G_MAXINT32 / 2 / self->args.pitch);

  backend->source = (SpecSource){
      .sample_stride = sizeof (float) << self->args.writes_pairs,
      .sample_bytes = sizeof (float),
      .hop = self->args.pitch,
      .window_size = input->window_size,
      .window_offset = input->window_offset,
      .channels = input->channels,
      .by_channels = input->by_channels,
      .mixed = 1,
      .format = SPEC_FORMAT_F32,
      .padding = SPEC_PADDING_NONE,
      .frame_preemphasis = input->frame_preemphasis,
      .is_planar = TRUE,
      .is_iq = input->is_iq,
      .is_simple = TRUE,
      .scale = 1,
  };

  SpecKernelInfo info = spec_kernel_needs (self->kernel);
  info.shared_bytes = SPEC_TREND_SHARED_BYTES;
  const gboolean loaded = spec_gpu_backend_load (backend, self->kernel, &info, error);
  self->function = info.function;
  return loaded;
}

/* The floats before the buffer's first window. With them, each frame's transform starts on a pair
 * of floats, which the fused kernels load fastest. */
static guint
count_leading_floats (const SpecSource *source)
{
  return source->is_iq ? 0 : source->window_offset % 2;
}

void
spec_gpu_detrender_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames)
{
  SpecGpuDetrender *self = &backend->detrender;
  const gsize windows = (gsize) frames * spec_plan_decoded_channels (backend->plan);
  spec_arena_add (arena, &self->buffer,
      (count_leading_floats (&self->input) + windows * self->args.pitch) * sizeof (float));
  if (backend->flight_count == 0)
    spec_arena_add (arena, &self->args.ends, spec_gpu_count_end_bytes (frames));
}

SpecStatus
spec_gpu_detrend (SpecGpuBackend *backend, SpecGpuJob *job)
{
  SpecGpuDetrender *self = &backend->detrender;
  SpecTrendArgs *args = &self->args;
  const guint channels = spec_plan_decoded_channels (backend->plan);
  args->source = job->source;
  args->source.channels = channels;
  args->source.by_channels = spec_divisor (channels);

  SpecGpuSignals signals = job->source.signals;
  float *room = self->buffer + count_leading_floats (&self->input);
  guint most_frames = 0;
  for (guint i = 0; i < job->segment_count; i++) {
    SpecGpuSegment *segment = &job->segments[i];
    const gsize samples = (gsize) segment->frames * args->pitch;
    args->segments[i] =
        (SpecTrendSegment){segment->samples, segment->frames, spec_divisor (segment->frames), room};
    segment->samples = (SpecSamples){.data = (const guint8 *) room,
        .channel_stride = (args->writes_pairs ? 1 : samples) * sizeof (float),
        .run_samples = (gint64) samples,
        .run_length = (gint64) samples,
        .end_inner_frame = segment->frames};
    signals.stride = (gint64) (samples * channels * sizeof (float));
    room += samples * channels;
    most_frames = MAX (most_frames, segment->frames);
  }
  signals.ends = signals.ends ? args->ends : NULL;
  job->source = backend->source;
  job->source.signals = signals;

  const gsize windows = (gsize) signals.count * most_frames * channels;
  const SpecLaunch launch = {.kernel = self->kernel,
      .function = self->function,
      .blocks = spec_divide_up (windows, SPEC_TREND_THREADS >> args->team_bits),
      .segments = job->segment_count,
      .threads = SPEC_TREND_THREADS,
      .shared_bytes = SPEC_TREND_SHARED_BYTES,
      .args = args};
  return spec_cuda->launch (&launch, job->stream);
}
