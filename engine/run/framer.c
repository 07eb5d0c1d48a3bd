#include "engine/run/framer.h"

#include "engine/base/workers.h"

#define NO_FRAME G_MAXINT64

/* drop-last-frame lets a frame go only once the next is complete, so a slot also collects the
 * frame after its batch, directly behind it, without the samples that a long hop skips. */
typedef struct {
  guint8 *data;
  SpecSampleRange batch;
  SpecSampleRange lookahead;
} Slot;

struct SpecFramer {
  const SpecPlan *plan;
  guint batch_frames;
  guint threads;
  SpecFramerFuncs funcs;
  gpointer data;

  gboolean partial;  /* a group of `average` frames does not fit a batch */
  gint64 job_step;   /* a job's frames are a multiple of this, except at the run's end */
  guint planes;      /* 1 for interleaved input */
  gsize step_bytes;  /* from one position to the next, in a plane */
  gsize slot_stride; /* from one plane of a slot to the next */

  gint64 received; /* input samples, as all positions in a slot or a chunk are */
  gint64 run_samples;
  gint64 next_frame; /* the first that is in no job yet */
  gint64 ready;      /* frames whose samples are all here, and which are sure to exist */
  gint64 batch_end;  /* the frame after the slot's last */
  Slot slot;
};

guint
spec_framer_round_batch (const SpecPlan *plan, guint frames)
{
  g_assert (frames > 0);
  const guint average = spec_plan_group_frames (plan);
  if (average == 0)
    return frames;
  if (average <= frames)
    return frames - frames % average;
  const guint jobs_in_group = (average - 1) / frames + 1;
  return (average - 1) / jobs_in_group + 1;
}

/* With average-time, a slot also keeps the frame before its batch, since that may be the run's
 * last one, which spec_framer_get_last_frame () gives again. */
static guint
count_kept_frames (const SpecPlan *plan)
{
  return plan->settings.average_time != 0;
}

guint64
spec_framer_slot_bytes (const SpecPlan *plan, guint batch_frames)
{
  guint64 samples = spec_segment_max_samples (plan, count_kept_frames (plan) + batch_frames);
  if (plan->settings.drop_last_frame)
    samples += MIN (spec_plan_to_input_samples (plan, plan->settings.hop_size),
        (guint64) spec_segment_max_samples (plan, 1));
  return samples * spec_input_sample_bytes (&plan->input);
}

SpecFramer *
spec_framer_new (const SpecPlan *plan, guint batch_frames, guint threads,
    const SpecFramerFuncs *funcs, gpointer data)
{
  const guint average = spec_plan_group_frames (plan);
  SpecFramer *framer = g_new0 (SpecFramer, 1);
  framer->plan = plan;
  framer->batch_frames = batch_frames;
  framer->threads = threads;
  framer->funcs = *funcs;
  framer->data = data;
  framer->partial = average == 0 || average > batch_frames;
  framer->job_step = framer->partial ? 1 : average;
  framer->planes = plan->input.planar ? plan->input.channels : 1;
  framer->step_bytes = spec_input_sample_stride (&plan->input);
  framer->slot_stride = spec_framer_slot_bytes (plan, batch_frames) / framer->planes;
  spec_framer_reset (framer);
  return framer;
}

void
spec_framer_reset (SpecFramer *framer)
{
  framer->received = framer->next_frame = framer->ready = framer->batch_end = 0;
  framer->run_samples = SPEC_RUN_OPEN;
  framer->slot = (Slot){0};
}

gint64
spec_count_ready_frames (const SpecPlan *plan, gint64 received)
{
  const gint64 known =
      plan->resampling ? spec_resampling_count_ready (plan->resampling, received) : received;
  const gint64 spare = known - plan->first_frame_start - plan->span;
  const gboolean mirror_is_short =
      plan->settings.padding == SPEC_PADDING_REFLECT && known <= -plan->first_frame_start;
  if (spare < 0 || mirror_is_short)
    return 0;
  const gint64 complete = spare / plan->settings.hop_size + 1;
  if (!plan->settings.drop_last_frame)
    return complete;
  return MIN (complete, spec_plan_count_frames (plan, received));
}

/* The end of the largest job that can start with the next frame. */
static gint64
largest_job_end (const SpecFramer *framer)
{
  const gint64 average = spec_plan_group_frames (framer->plan);
  const gint64 end = framer->next_frame + framer->batch_frames;
  if (!framer->partial || average == 0)
    return end;
  return MIN (end, (framer->next_frame / average + 1) * average);
}

/* The end of the last job that the ready frames can make. */
static gint64
ready_end (const SpecFramer *framer)
{
  return framer->ready - framer->ready % framer->job_step;
}

static void
write_silence (const SpecInput *input, guint8 *to, gsize size)
{
  memset (to, 0, size);
  if (!spec_format_is_unsigned (input->format))
    return;
  const gsize bytes = spec_format_bytes (input->format);
  for (gsize top = input->big_endian ? 0 : bytes - 1; top < size; top += bytes)
    to[top] = 0x80;
}

/* `part` lies `offset` positions into the slot. */
static void
store_part (SpecFramer *framer, SpecSampleRange part, gint64 offset, const SpecChunk *chunk,
    SpecSampleRange held)
{
  const gint64 start = MAX (part.start, held.start);
  const gint64 end = MIN (part.end, held.end);
  if (start >= end)
    return;

  const gsize size = (end - start) * framer->step_bytes;
  const gsize skipped = (start - held.start) * framer->step_bytes;
  guint8 *to = framer->slot.data + (offset + start - part.start) * framer->step_bytes;
  for (guint plane = 0; plane < framer->planes; plane++, to += framer->slot_stride) {
    const gsize from = spec_chunk_find_plane (chunk, plane);
    if (chunk->data && chunk->is_on_device)
      framer->funcs.download (framer->data, chunk->device, to, chunk->data + from + skipped, size);
    else if (chunk->data)
      spec_workers_copy (to, chunk->data + from + skipped, size, framer->threads);
    else
      write_silence (&framer->plan->input, to, size);
  }
}

/* Copies what the slot wants of `chunk`, which holds the positions `held`. */
static void
store (SpecFramer *framer, const SpecChunk *chunk, SpecSampleRange held)
{
  const Slot *slot = &framer->slot;
  store_part (framer, slot->batch, 0, chunk, held);
  store_part (framer, slot->lookahead, slot->batch.end - slot->batch.start, chunk, held);
}

/* Starts a slot at the next frame, with the overlap: what the old one holds below `stored_end`. */
static gboolean
open_slot (SpecFramer *framer, gint64 stored_end)
{
  const Slot old = framer->slot;
  Slot *slot = &framer->slot;
  slot->data = framer->funcs.take_slot (framer->data);
  if (!slot->data)
    return FALSE;

  framer->batch_end = largest_job_end (framer);
  const gint64 first = MAX (framer->next_frame - count_kept_frames (framer->plan), 0);
  slot->batch = spec_frames_sample_range (framer->plan, first, framer->batch_end);
  if (framer->plan->settings.drop_last_frame) {
    slot->lookahead =
        spec_frames_sample_range (framer->plan, framer->batch_end, framer->batch_end + 1);
    slot->lookahead.start = MAX (slot->lookahead.start, slot->batch.end);
  }

  if (old.data) {
    SpecChunk overlap = {.data = old.data, .plane_stride = framer->slot_stride};
    store (framer, &overlap, (SpecSampleRange){old.batch.start, MIN (old.batch.end, stored_end)});
    overlap.data += (old.batch.end - old.batch.start) * framer->step_bytes;
    store (framer, &overlap,
        (SpecSampleRange){old.lookahead.start, MIN (old.lookahead.end, stored_end)});
  }
  return TRUE;
}

/* The frames from `first` to before `end`, in `chunk`, whose first position is `chunk_start`. */
static SpecSegment
cut_segment (
    const SpecFramer *framer, gint64 first, gint64 end, const SpecChunk *chunk, gint64 chunk_start)
{
  const SpecSampleRange reads = spec_frames_sample_range (framer->plan, first, end);
  const gboolean ended = framer->run_samples != SPEC_RUN_OPEN;
  return (SpecSegment){
      .samples = chunk->data + (reads.start - chunk_start) * framer->step_bytes,
      .first_sample = reads.start,
      .sample_count = MAX (MIN (reads.end, framer->received) - reads.start, 0),
      .plane_stride = chunk->plane_stride,
      .run_samples = framer->run_samples,
      .run_length = ended ? spec_plan_run_length (framer->plan, framer->received) : SPEC_RUN_OPEN,
      .first_frame = first,
      .frames = end - first,
  };
}

/* Makes a job of the frames up to `end`. */
static gboolean
emit (SpecFramer *framer, gint64 end, const SpecChunk *chunk, gint64 chunk_start)
{
  const SpecSegment segment = cut_segment (framer, framer->next_frame, end, chunk, chunk_start);
  framer->next_frame = end;
  return framer->funcs.emit (framer->data, &segment, framer->partial, chunk->in_place);
}

static gboolean
emit_from_slot (SpecFramer *framer, gint64 end)
{
  const SpecChunk slot = {.data = framer->slot.data, .plane_stride = framer->slot_stride};
  return emit (framer, end, &slot, framer->slot.batch.start);
}

/* The first frame from which jobs can read a chunk at `chunk_start` in place, if any is ready. */
static gint64
find_first_in_place (const SpecFramer *framer, gint64 chunk_start)
{
  const gint64 hop = framer->plan->settings.hop_size;
  const SpecResampling *resampling = framer->plan->resampling;
  const gint64 position = resampling && chunk_start > 0
      ? spec_resampling_first_output_from (resampling, chunk_start)
      : chunk_start;
  const gint64 behind = position + SPEC_SAMPLES_BEFORE_SPAN - framer->plan->first_frame_start;
  const gint64 first_inside = chunk_start == 0 || behind <= 0 ? 0 : (behind - 1) / hop + 1;
  const gint64 first = MAX (first_inside, framer->next_frame);
  const gint64 first_in_place = (gint64) spec_round_up (first, framer->job_step);
  return first_in_place < ready_end (framer) ? first_in_place : NO_FRAME;
}

static gboolean
emit_in_place (SpecFramer *framer, const SpecChunk *chunk, gint64 chunk_start)
{
  while (framer->next_frame < ready_end (framer))
    if (!emit (framer, MIN (largest_job_end (framer), ready_end (framer)), chunk, chunk_start))
      return FALSE;
  framer->batch_end = framer->next_frame;
  return TRUE;
}

gboolean
spec_framer_push (SpecFramer *framer, const SpecChunk *chunk)
{
  const SpecSampleRange whole = {framer->received, framer->received + chunk->count};
  framer->received = whole.end;
  framer->ready = spec_count_ready_frames (framer->plan, framer->received);
  gint64 first_in_place = chunk->in_place ? find_first_in_place (framer, whole.start) : NO_FRAME;

  for (;;) {
    if (framer->next_frame == first_in_place) {
      if (!emit_in_place (framer, chunk, whole.start))
        return FALSE;
      first_in_place = NO_FRAME;
    }
    if (framer->next_frame == framer->batch_end && !open_slot (framer, whole.start))
      return FALSE;

    const gint64 end = MIN (framer->batch_end, first_in_place);
    SpecSampleRange wanted = whole;
    if (end == first_in_place)
      wanted.end = MIN (whole.end,
          spec_frames_sample_range (framer->plan, first_in_place - 1, first_in_place).end);
    store (framer, chunk, wanted);
    if (framer->ready < end)
      return TRUE;
    if (!emit_from_slot (framer, end))
      return FALSE;
  }
}

gboolean
spec_framer_has_ready (const SpecFramer *framer)
{
  /* A partial job gives output only at its group's end, where its batch ends too. */
  return !framer->partial && framer->ready - framer->next_frame >= framer->job_step;
}

gboolean
spec_framer_emit_ready (SpecFramer *framer)
{
  return !spec_framer_has_ready (framer) || emit_from_slot (framer, ready_end (framer));
}

gint64
spec_framer_count_ready (const SpecFramer *framer)
{
  return framer->ready;
}

gboolean
spec_framer_emit_all_ready (SpecFramer *framer)
{
  return ready_end (framer) <= framer->next_frame || emit_from_slot (framer, ready_end (framer));
}

gboolean
spec_framer_end_run (SpecFramer *framer)
{
  const gint64 frames = spec_plan_count_frames (framer->plan, framer->received);
  framer->run_samples = spec_plan_run_samples (framer->plan, framer->received);
  while (framer->next_frame < frames) {
    if (framer->next_frame == framer->batch_end && !open_slot (framer, framer->received))
      return FALSE;
    if (!emit_from_slot (framer, MIN (framer->batch_end, frames)))
      return FALSE;
  }
  return TRUE;
}

gboolean
spec_framer_get_last_frame (const SpecFramer *framer, SpecSegment *segment)
{
  const SpecChunk slot = {.data = framer->slot.data, .plane_stride = framer->slot_stride};
  if (framer->next_frame > 0)
    *segment = cut_segment (
        framer, framer->next_frame - 1, framer->next_frame, &slot, framer->slot.batch.start);
  return framer->next_frame > 0;
}

gint64
spec_framer_count_received (const SpecFramer *framer)
{
  return framer->received;
}
