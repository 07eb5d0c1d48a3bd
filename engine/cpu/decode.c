/* The decode stage, with stream pre-emphasis and padding: from a segment's bytes to floats. */
#include "engine/cpu/state.h"

#define FLAT static inline __attribute__ ((always_inline))

typedef struct {
  const SpecPlan *plan;
  const SpecInput *input;
  const SpecSegment *segment;
  const guint8 *first; /* the channel's sample at the segment's `first_sample` */
  gsize sample_step;
  gsize mix_step; /* the bytes from one channel of a mix to the next */
  guint mixed_channels;
  gdouble baseline;
  gdouble scale;
} Source;

static gboolean
is_native (const SpecInput *input)
{
  return (input->big_endian ? G_BIG_ENDIAN : G_LITTLE_ENDIAN) == G_BYTE_ORDER;
}

/* Typed loads, which the compiler can vectorise, for the formats that decoders and models give. */
FLAT float
read_common (const guint8 *bytes, SpecFormat format)
{
  gint16 whole;
  float single;
  if (format != SPEC_FORMAT_F32) {
    memcpy (&whole, bytes, sizeof whole);
    if (format == SPEC_FORMAT_U16)
      return (float) ((guint16) whole - 32768);
    return format == SPEC_FORMAT_F16 ? spec_half_to_float ((SpecHalf) whole) : (float) whole;
  }
  memcpy (&single, bytes, sizeof single);
  return single;
}

FLAT void
convert_common_steps (
    const guint8 *bytes, gsize step, gsize count, float *out, SpecFormat format, gboolean mix_two)
{
  for (gsize i = 0; i < count; i++) {
    out[i] = read_common (bytes + i * step, format);
    if (mix_two)
      out[i] += read_common (bytes + i * step + step / 2, format);
  }
}

FLAT gboolean
convert_common (
    const Source *source, const guint8 *bytes, gsize count, float *out, SpecFormat format)
{
  const gsize size = spec_format_bytes (format);
  const gboolean stereo = source->sample_step == 2 * size;
  if (!is_native (source->input) || (source->mixed_channels > 1 && !stereo))
    return FALSE;

  if (source->mixed_channels > 1)
    convert_common_steps (bytes, 2 * size, count, out, format, TRUE);
  else if (stereo)
    convert_common_steps (bytes, 2 * size, count, out, format, FALSE);
  else if (source->sample_step == size)
    convert_common_steps (bytes, size, count, out, format, FALSE);
  else
    convert_common_steps (bytes, source->sample_step, count, out, format, FALSE);
  return TRUE;
}

FLAT gdouble
add_channels (const Source *source, const guint8 *bytes, SpecFormat format)
{
  const gboolean big_endian = source->input->big_endian;
  gdouble sum = 0;
  for (guint c = 0; c < source->mixed_channels; c++) {
    const guint8 *sample = bytes + c * source->mix_step;
    sum += big_endian ? spec_sample_decode (sample, format, true)
                      : spec_sample_decode (sample, format, false);
  }
  return sum;
}

/* Only F64 has a scale, and only it and S32 have a baseline. */
FLAT float
narrow (const Source *source, gdouble sample, SpecFormat format)
{
  if (format == SPEC_FORMAT_F64)
    return (float) ((sample - source->baseline) * source->scale);
  return (float) (format == SPEC_FORMAT_S32 ? sample - source->baseline : sample);
}

FLAT void
convert_any (const Source *source, const guint8 *bytes, gsize count, float *out, SpecFormat format)
{
  for (gsize i = 0; i < count; i++, bytes += source->sample_step)
    out[i] = narrow (source, add_channels (source, bytes, format), format);
}

FLAT gdouble
read_wide (const guint8 *bytes, SpecFormat format)
{
  gint32 whole;
  gdouble real;
  if (format == SPEC_FORMAT_S32) {
    memcpy (&whole, bytes, sizeof whole);
    return whole;
  }
  memcpy (&real, bytes, sizeof real);
  return real;
}

FLAT gdouble
add_wide_channels (const Source *source, const guint8 *bytes, SpecFormat format)
{
  gdouble sum = read_wide (bytes, format);
  for (guint c = 1; c < source->mixed_channels; c++)
    sum += read_wide (bytes + c * source->mix_step, format);
  return sum;
}

/* Frames with different baselines decode their samples again, so S32 and F64 get typed loads too.
 */
FLAT void
convert_wide (const Source *source, const guint8 *bytes, gsize count, float *out, SpecFormat format)
{
  const gsize size = spec_format_bytes (format);
  if (!is_native (source->input)) {
    convert_any (source, bytes, count, out, format);
  } else if (source->sample_step == size && source->mixed_channels == 1) {
    for (gsize i = 0; i < count; i++)
      out[i] = narrow (source, read_wide (bytes + i * size, format), format);
  } else {
    for (gsize i = 0; i < count; i++, bytes += source->sample_step)
      out[i] = narrow (source, add_wide_channels (source, bytes, format), format);
  }
}

static const guint8 *
address_of (const Source *source, gint64 position)
{
  return source->first + (position - source->segment->first_sample) * source->sample_step;
}

/* Each case gets a loop of its own, with the format a constant. */
static void
convert (const Source *source, gint64 start, gsize count, float *out)
{
  const guint8 *bytes = address_of (source, start);
  switch (source->input->format) {
    case SPEC_FORMAT_U8:
      convert_any (source, bytes, count, out, SPEC_FORMAT_U8);
      break;
    case SPEC_FORMAT_S8:
      convert_any (source, bytes, count, out, SPEC_FORMAT_S8);
      break;
    case SPEC_FORMAT_S16:
      if (!convert_common (source, bytes, count, out, SPEC_FORMAT_S16))
        convert_any (source, bytes, count, out, SPEC_FORMAT_S16);
      break;
    case SPEC_FORMAT_U16:
      if (!convert_common (source, bytes, count, out, SPEC_FORMAT_U16))
        convert_any (source, bytes, count, out, SPEC_FORMAT_U16);
      break;
    case SPEC_FORMAT_S24:
      convert_any (source, bytes, count, out, SPEC_FORMAT_S24);
      break;
    case SPEC_FORMAT_S24_32:
      convert_any (source, bytes, count, out, SPEC_FORMAT_S24_32);
      break;
    case SPEC_FORMAT_S32:
      convert_wide (source, bytes, count, out, SPEC_FORMAT_S32);
      break;
    case SPEC_FORMAT_F32:
      if (!convert_common (source, bytes, count, out, SPEC_FORMAT_F32))
        convert_any (source, bytes, count, out, SPEC_FORMAT_F32);
      break;
    case SPEC_FORMAT_F64:
      convert_wide (source, bytes, count, out, SPEC_FORMAT_F64);
      break;
    case SPEC_FORMAT_F16:
      if (!convert_common (source, bytes, count, out, SPEC_FORMAT_F16))
        convert_any (source, bytes, count, out, SPEC_FORMAT_F16);
      break;
  }
}

/* Positions within the run, which ends in pad-to-multiple's zeros. */
static void
read_run (const Source *source, gint64 start, gsize count, float *out)
{
  const gint64 run_samples = source->segment->run_samples;
  const gsize real = CLAMP (run_samples - start, 0, (gint64) count);
  if (real > 0)
    convert (source, start, real, out);
  const float zero = narrow (source, 0, source->input->format);
  for (gsize i = real; i < count; i++)
    out[i] = zero;

  const gdouble factor = source->plan->frame->frame.stream_preemphasis;
  if (factor == 0)
    return;
  float before = zero;
  if (start > 0 && start <= run_samples)
    convert (source, start - 1, 1, &before);
  for (gsize i = count - 1; i > 0; i--)
    out[i] = (float) (out[i] - factor * out[i - 1]);
  out[0] = (float) (out[0] - factor * before);
}

static void
read_padding (const Source *source, gint64 start, gint64 end, float *out)
{
  /* The zeros too lose what stream pre-emphasis leaves of the baseline. */
  const gdouble factor = source->plan->frame->frame.stream_preemphasis;
  for (gint64 position = start; position < end; position++, out++) {
    const gint64 index =
        spec_padded_index (source->plan->settings.padding, position, source->segment->run_length);
    if (index < 0)
      *out = (float) (narrow (source, 0, source->input->format) * (1 - factor));
    else
      read_run (source, index, 1, out);
  }
}

static gboolean
is_plain_floats (const Source *source)
{
  return source->input->format == SPEC_FORMAT_F32 && is_native (source->input) &&
      source->sample_step == sizeof (float) && source->mixed_channels == 1;
}

/* A resampled segment's samples are overwritten while a tile is still being filled. */
static gboolean
serves_as_it_is (const Source *source, gint64 start, gint64 end)
{
  const SpecPlan *plan = source->plan;
  return is_plain_floats (source) && !plan->resampling &&
      plan->frame->frame.stream_preemphasis == 0 && start >= 0 &&
      end <= source->segment->run_samples;
}

static Source
find_source (
    const SpecPlan *plan, const SpecInput *input, const SpecSegment *segment, guint channel)
{
  const gsize size = spec_format_bytes (input->format);
  const gsize channel_step = input->planar ? segment->plane_stride : size;
  const guint signal = segment->signals.count > 1 ? channel / spec_plan_decoded_channels (plan) : 0;
  return (Source){
      .plan = plan,
      .input = input,
      .segment = segment,
      .first = segment->samples + signal * segment->signals.stride +
          (channel - signal * spec_plan_decoded_channels (plan)) * channel_step,
      .sample_step = spec_segment_sample_stride (input, segment),
      .mix_step = channel_step * spec_plan_decoded_channels (plan),
      .mixed_channels = input->channels / spec_plan_decoded_channels (plan),
      .scale = spec_plan_decode_scale (plan),
  };
}

FLAT gdouble
read_probe (const Source *source, gint64 position, SpecFormat format)
{
  const gint64 index =
      spec_padded_index (source->plan->settings.padding, position, source->segment->run_length);
  if (index < 0 || index >= source->segment->run_samples)
    return 0;
  const guint8 *bytes = address_of (source, index);
  return is_native (source->input) ? add_wide_channels (source, bytes, format)
                                   : add_channels (source, bytes, format);
}

FLAT gdouble
choose_baseline (const Source *source, gint64 start, SpecFormat format)
{
  const SpecPlan *plan = source->plan;
  const SpecProbedPart part = spec_probed_part (start, plan->settings.window_size,
      source->segment->run_samples, (float) plan->frame->frame.stream_preemphasis);
  const gdouble first = read_probe (source, start + spec_probe_place (part, 0), format);
  for (guint i = 1; i < SPEC_BASELINE_PROBES; i++)
    if (!spec_probe_agrees (first, read_probe (source, start + spec_probe_place (part, i), format)))
      return 0;
  return first;
}

guint
spec_cpu_find_baseline (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, guint frames, gdouble *baseline)
{
  *baseline = 0;
  if (segment->sample_count == 0)
    return frames;
  const Source source = find_source (plan, &plan->frame_input, segment, channel);
  for (guint i = 0; i < frames; i++, start += plan->settings.hop_size) {
    const gdouble chosen = plan->frame_input.format == SPEC_FORMAT_F64
        ? choose_baseline (&source, start, SPEC_FORMAT_F64)
        : choose_baseline (&source, start, SPEC_FORMAT_S32);
    if (i > 0 && chosen != *baseline)
      return i;
    *baseline = chosen;
  }
  return frames;
}

const float *
spec_cpu_decode (const SpecPlan *plan, const SpecSegment *segment, guint channel, gint64 start,
    gsize count, gdouble baseline, float *room)
{
  if (segment->sample_count == 0)
    return memset (room, 0, count * sizeof (float));

  Source source = find_source (plan, &plan->frame_input, segment, channel);
  source.baseline = baseline;
  const gint64 end = start + (gint64) count;
  if (serves_as_it_is (&source, start, end))
    return (const float *) address_of (&source, start);

  const gint64 run_start = CLAMP (0, start, end);
  const gint64 run_end = CLAMP (segment->run_length, start, end);
  read_padding (&source, start, run_start, room);
  if (run_start < run_end)
    read_run (&source, run_start, run_end - run_start, room + (run_start - start));
  read_padding (&source, run_end, end, room + (run_end - start));
  return room;
}

FLAT void
widen_steps (
    const Source *source, const guint8 *bytes, gsize count, gdouble *out, SpecFormat format)
{
  const gsize size = spec_format_bytes (format);
  if (!is_native (source->input)) {
    for (gsize i = 0; i < count; i++, bytes += source->sample_step)
      out[i] = add_channels (source, bytes, format);
  } else if (source->sample_step == size && source->mixed_channels == 1) {
    for (gsize i = 0; i < count; i++)
      out[i] = read_wide (bytes + i * size, format);
  } else {
    for (gsize i = 0; i < count; i++, bytes += source->sample_step)
      out[i] = add_wide_channels (source, bytes, format);
  }
}

/* Returns F64 or S32 samples in float64, with zeros for those outside `real`. They are the
 * segment's own where those serve as they are, else written to `room`. */
static const gdouble *
read_doubles (const Source *source, SpecSampleRange real, gint64 start, gsize count, gdouble *room)
{
  const gint64 end = start + (gint64) count;
  const gint64 from = CLAMP (real.start, start, end), to = CLAMP (real.end, start, end);
  if (from >= to)
    return memset (room, 0, count * sizeof *room);

  const guint8 *bytes = address_of (source, from);
  if (source->input->format == SPEC_FORMAT_S32)
    widen_steps (source, bytes, to - from, room + (from - start), SPEC_FORMAT_S32);
  else if (from == start && to == end && is_native (source->input) &&
      source->sample_step == sizeof *room && source->mixed_channels == 1)
    return (const gdouble *) bytes;
  else
    widen_steps (source, bytes, to - from, room + (from - start), SPEC_FORMAT_F64);
  memset (room, 0, (from - start) * sizeof *room);
  memset (room + (to - start), 0, (end - to) * sizeof *room);
  return room;
}

/* As read_run (), in float64. `room` must hold one sample more. */
static const gdouble *
read_wide_run (const Source *source, gint64 start, gsize count, gdouble *room)
{
  const SpecSampleRange real = {0, source->segment->run_samples};
  const gdouble factor = source->plan->frame->frame.stream_preemphasis;
  if (factor == 0)
    return read_doubles (source, real, start, count, room);
  const gdouble *samples = read_doubles (source, real, start - 1, count + 1, room);
  for (gsize i = 0; i < count; i++)
    room[i] = samples[i + 1] - factor * samples[i];
  return room;
}

static void
read_wide_padding (const Source *source, gint64 start, gint64 end, gdouble *out)
{
  for (gint64 position = start; position < end; position++, out++) {
    const gint64 index =
        spec_padded_index (source->plan->settings.padding, position, source->segment->run_length);
    gdouble room[2];
    *out = index < 0 ? 0 : *read_wide_run (source, index, 1, room);
  }
}

const gdouble *
spec_cpu_decode_wide (const SpecPlan *plan, const SpecSegment *segment, guint channel, gint64 start,
    gsize count, gdouble *room)
{
  if (segment->sample_count == 0)
    return memset (room, 0, count * sizeof *room);

  /* A window that reaches past the run's samples is always written to `room`. */
  const Source source = find_source (plan, &plan->frame_input, segment, channel);
  const gdouble *samples = read_wide_run (&source, start, count, room);
  const gint64 end = start + (gint64) count;
  const gint64 run_end = CLAMP (segment->run_length, start, end);
  read_wide_padding (&source, start, CLAMP (0, start, end), room);
  read_wide_padding (&source, run_end, end, room + (run_end - start));
  return samples;
}

const float *
spec_cpu_decode_input (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, gsize count, float *room)
{
  const gint64 end = start + (gint64) count;
  const gint64 held_start = CLAMP (segment->first_sample, start, end);
  const gint64 held_end = CLAMP (segment->first_sample + segment->sample_count, start, end);
  if (held_start == held_end)
    return memset (room, 0, count * sizeof (float));

  const Source source = find_source (plan, &plan->input, segment, channel);
  if (is_plain_floats (&source) && held_start == start && held_end == end)
    return (const float *) address_of (&source, start);
  memset (room, 0, (held_start - start) * sizeof (float));
  convert (&source, held_start, held_end - held_start, room + (held_start - start));
  memset (room + (held_end - start), 0, (end - held_end) * sizeof (float));
  return room;
}

/* Writes what stands before the segment's samples, or with `is_behind` behind them. */
static void
fill_outside (const Source *source, const SpecWidening *widening, gboolean is_behind, gint64 count,
    gdouble *out)
{
  const SpecSegment *segment = source->segment;
  const gint64 probed = MIN (segment->sample_count, widening->probed_inputs);
  if (count <= 0 || probed == 0)
    return;
  const gint64 first = segment->first_sample + (is_behind ? segment->sample_count - probed : 0);
  const SpecWideInputs inputs = {
      address_of (source, first), (gint32) probed, source->sample_step, source->mix_step};
  const gdouble outside = spec_wide_find_outside (widening, &inputs, is_behind);
  for (gint64 i = 0; i < count; i++)
    out[i] = outside;
}

const gdouble *
spec_cpu_decode_wide_input (const SpecPlan *plan, const SpecWidening *widening,
    const SpecSegment *segment, guint channel, gint64 start, gsize count, gdouble *room)
{
  if (segment->sample_count == 0)
    return memset (room, 0, count * sizeof *room);

  const Source source = find_source (plan, &plan->input, segment, channel);
  const SpecSampleRange held = {
      segment->first_sample, segment->first_sample + segment->sample_count};
  const gdouble *samples = read_doubles (&source, held, start, count, room);
  const gint64 end = start + (gint64) count, held_end = CLAMP (held.end, start, end);
  fill_outside (&source, widening, FALSE, MIN (held.start, end) - start, room);
  fill_outside (&source, widening, TRUE, end - held_end, room + (held_end - start));
  return samples;
}

SpecByteRange
spec_cpu_locate (
    const SpecPlan *plan, const SpecSegment *segment, guint channel, gint64 start, gint64 end)
{
  start = MAX (start, segment->first_sample);
  if (start >= end || start > segment->first_sample + segment->sample_count ||
      segment->sample_count == 0)
    return (SpecByteRange){0};
  const Source source = find_source (plan, &plan->input, segment, channel);
  return (SpecByteRange){address_of (&source, start), address_of (&source, end - 1)};
}
