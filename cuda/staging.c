/* CUDA copies memory that is not pinned on one thread, at a fraction of the bus's speed, and waits
 * meanwhile. So each flight has pinned twins of its two buffers. Several threads fill and empty
 * those while the GPU works on the other flights, and each job crosses the bus in one piece. */
#include "cuda/gpu-backend.h"
#include "engine/base/workers.h"

/* About 15 us of copying. A thread is woken only for several such tasks. */
#define TASK_BYTES ((gsize) 128 << 10)
#define TASKS_A_THREAD 3

/* Where threads share a copy, pieces of this size are written past the cache. */
#define UNCACHED_BYTES 2048

gboolean
spec_staging_take (SpecGpuBackend *self, gsize input_bytes, gsize output_bytes, GError **error)
{
  input_bytes = spec_round_up (input_bytes, 256);
  const gsize flight_bytes = input_bytes + spec_round_up (output_bytes, 256);
  const gsize bytes = self->parent.host_bytes = self->flight_count * flight_bytes;
  void *memory = NULL;
  self->is_staging_pinned = spec_cuda->alloc (SPEC_MEMORY_PINNED, bytes, &memory) == SPEC_STATUS_OK;
  self->staging = self->is_staging_pinned ? memory : g_try_malloc (bytes);
  for (guint i = 0; self->staging && i < self->flight_count; i++) {
    self->flights[i].staged_input = self->staging + i * flight_bytes;
    self->flights[i].staged_output = self->flights[i].staged_input + input_bytes;
  }
  return self->staging ||
      spec_fail (error, SPEC_ERROR_NO_MEMORY,
          "The system has no %zu bytes of memory left for batches. Lower {memory-limit}.", bytes);
}

void
spec_staging_give_back (SpecGpuBackend *self)
{
  if (self->is_staging_pinned)
    spec_cuda->release (SPEC_MEMORY_PINNED, self->staging);
  else
    g_free (self->staging);
}

static gsize
count_bytes (const SpecMove *move)
{
  return move->outer.count * move->inner.count * move->width;
}

/* With a width that the compiler knows, narrow pieces take no call each. */
static inline __attribute__ ((always_inline)) void
move_pieces (guint8 *to, const guint8 *from, const SpecMoveAxis *axis, gsize count, gsize width)
{
  for (gssize i = 0; i < (gssize) count; i++)
    memcpy (to + i * axis->to_step, from + i * axis->from_step, width);
}

/* Does the part of a move from its byte `start` to before `end`. */
static void
move_part (const SpecMove *move, gsize start, gsize end, gboolean is_shared)
{
  const SpecMoveAxis *inner = &move->inner, *outer = &move->outer;
  while (start < end) {
    const gssize piece = (gssize) (start / move->width), offset = (gssize) (start % move->width);
    const gssize line = piece / (gssize) inner->count, place = piece % (gssize) inner->count;
    guint8 *to = move->to + line * outer->to_step + place * inner->to_step + offset;
    const guint8 *from = move->from + line * outer->from_step + place * inner->from_step + offset;
    const gsize width = MIN (move->width - offset, end - start);
    const gboolean is_uncached = is_shared && width >= UNCACHED_BYTES;
    const gsize count =
        width < move->width || is_uncached ? 1 : MIN ((end - start) / width, inner->count - place);
    if (is_uncached)
      spec_copy_uncached (to, from, width);
    else if (width == 2)
      move_pieces (to, from, inner, count, 2);
    else if (width == 4)
      move_pieces (to, from, inner, count, 4);
    else
      move_pieces (to, from, inner, count, width);
    start += count * width;
  }
}

static void
run_task (gpointer data, guint task, guint worker)
{
  const SpecMoves *moves = data;
  gsize start = task * TASK_BYTES, end = start + TASK_BYTES;
  for (const SpecMove *move = moves->list; move < moves->list + moves->count && end > 0; move++) {
    const gsize bytes = count_bytes (move);
    move_part (move, start, MIN (end, bytes), moves->is_shared);
    start -= MIN (start, bytes);
    end -= MIN (end, bytes);
  }
}

void
spec_staging_move (const SpecGpuBackend *self, SpecMoves *moves)
{
  gsize bytes = 0;
  for (guint i = 0; i < moves->count; i++)
    bytes += count_bytes (&moves->list[i]);
  const guint tasks = spec_divide_up (bytes, TASK_BYTES);
  moves->is_shared = tasks >= 2 * TASKS_A_THREAD;
  spec_workers_run (run_task, moves, tasks,
      MIN (tasks / TASKS_A_THREAD, self->threads ? self->threads : G_MAXUINT));
  moves->count = 0;
}

/* Packs a segment's samples at `to`, and describes them as they then lie. Signals that are
 * interleaved, as the columns of a matrix are, stay so. */
static SpecMove
gather (const SpecInput *input, const SpecSegment *segment, guint8 *to, SpecSource *source,
    SpecSamples *samples)
{
  const SpecSignals *signals = &segment->signals;
  const gsize count = spec_signals_count (signals), length = segment->sample_count;
  const gssize size = (gssize) spec_input_sample_stride (input);
  const gssize pitch = (gssize) spec_round_up (length * size, SPEC_PLANE_ALIGNMENT);
  const gssize planes = input->planar ? input->channels : 1;
  SpecMove move = {to, segment->samples, length * size,
      {planes, pitch, (gssize) segment->plane_stride}, {count, planes * pitch, signals->stride}};
  source->sample_stride = size;
  source->signals.stride = count > 1 ? move.outer.to_step : 0;
  if (input->planar)
    samples->channel_stride = pitch;
  if (signals->sample_stride) {
    move.width = size;
    move.inner = (SpecMoveAxis){length, size, signals->sample_stride};
  }
  if (count > 1 && signals->stride == size && count * size <= signals->sample_stride) {
    source->signals.stride = size;
    move.width = source->sample_stride = count * size;
    move.inner.to_step = source->sample_stride;
    move.outer.count = 1;
  }
  if (signals->sample_stride == move.width) {
    move.width *= length;
    move.inner.count = 1;
  }
  return move;
}

gsize
spec_staging_gather (
    const SpecGpuBackend *self, const SpecJob *job, guint8 *staged, SpecGpuJob *gpu_job)
{
  SpecMoves moves;
  moves.count = 0;
  gsize bytes = 0;
  for (guint i = 0; i < job->segment_count; i++) {
    if (job->segments[i].sample_count == 0)
      continue;
    SpecSamples *samples = &gpu_job->segments[i].samples;
    const SpecMove move = moves.list[moves.count++] =
        gather (&self->plan->input, &job->segments[i], staged + bytes, &gpu_job->source, samples);
    samples->data = move.to;
    bytes += spec_round_up ((move.outer.count - 1) * move.outer.to_step +
            (move.inner.count - 1) * move.inner.to_step + move.width,
        SPEC_PLANE_ALIGNMENT);
  }
  spec_staging_move (self, &moves);
  return bytes;
}
