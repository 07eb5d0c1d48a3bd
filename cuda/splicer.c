/* Splices, copies and tallies rows on the caller's CUDA stream, and keeps a stream's pushes in
 * order. */
#include "cuda/gpu-backend.h"

G_STATIC_ASSERT (sizeof (SpecSpliceArgs) <= 4096);
G_STATIC_ASSERT (sizeof (SpecCopyArgs) <= 4096);
G_STATIC_ASSERT (sizeof (SpecTallyArgs) <= 4096);

struct SpecGpuSplicer {
  gint device;
  SpecKernelInfo splice, copy, tally;
  SpecCudaEvent *pushed;
};

SpecGpuSplicer *
spec_gpu_splicer_new (gint device, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  SpecGpuSplicer self = {.device = device};
  if (!spec_device_enter (&scope, device, error) ||
      !spec_gpu_describe_kernel (device, SPEC_KERNEL_SPLICE, &self.splice, error) ||
      !spec_gpu_describe_kernel (device, SPEC_KERNEL_COPY_ROWS, &self.copy, error) ||
      !spec_gpu_describe_kernel (device, SPEC_KERNEL_TALLY, &self.tally, error) ||
      !spec_device_check (spec_cuda->event_new (FALSE, &self.pushed), "setting up", error))
    return NULL;
  return g_memdup2 (&self, sizeof self);
}

void
spec_gpu_splicer_free (SpecGpuSplicer *self)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (spec_device_enter_to_free (&scope, self->device)) {
    spec_cuda->event_sync (self->pushed);
    spec_cuda->event_free (self->pushed);
  }
  g_free (self);
}

gboolean
spec_gpu_splicer_order (
    SpecGpuSplicer *self, SpecPushStep step, const SpecCallerStream *caller, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;
  SpecCudaStream *stream = spec_caller_stream (caller);
  const SpecStatus status = step == SPEC_PUSH_STARTS ? spec_cuda->stream_wait (stream, self->pushed)
      : step == SPEC_PUSH_WAITS                      ? spec_cuda->stream_sync (stream)
                                : spec_cuda->event_record (self->pushed, stream);
  return spec_device_check (status, "ordering a stream's work", error);
}

/* The most items that any of the rows is given. */
static guint
count_written (const SpecSpliceRows *rows, const SpecSplice *splices, guint count)
{
  guint most = 0;
  for (const SpecSplice *s = splices; s < splices + count; s++) {
    const guint end = MAX (s->held + s->added - s->dropped, rows->filled);
    most = MAX (most, end - (rows->to == rows->old ? s->held : 0));
  }
  return most;
}

gboolean
spec_gpu_splicer_enqueue (SpecGpuSplicer *self, const SpecSpliceRows *rows,
    const SpecSplice *splices, gsize count, const SpecCallerStream *caller, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  const guintptr places = (guintptr) rows->to | (guintptr) rows->old | (guintptr) rows->fresh |
      rows->to_stride | rows->old_stride | rows->fresh_stride | rows->item_bytes;
  SpecSpliceArgs args = {.rows = *rows, .word_bytes = places % 2 ? 1 : places % 4 ? 2 : 4};
  args.item_words = rows->item_bytes / args.word_bytes;
  SpecStatus status = SPEC_STATUS_OK;
  for (gsize done = 0; done < count && status == SPEC_STATUS_OK; done += args.count) {
    args.count = MIN (count - done, SPEC_LISTED_SPLICES);
    args.first_row = done ? splices[done - 1].end_row : 0;
    memcpy (args.splices, splices + done, args.count * sizeof *splices);
    const guint columns = count_written (rows, args.splices, args.count) * args.item_words;
    if (columns == 0)
      continue;
    args.tiling = spec_tiling (args.splices[args.count - 1].end_row - args.first_row, columns);
    const SpecLaunch launch = spec_tiled_launch (SPEC_KERNEL_SPLICE, self->splice.function, &args);
    status = spec_cuda->launch (&launch, spec_caller_stream (caller));
  }
  return spec_device_check (status, "keeping a stream's overlap", error);
}

gboolean
spec_gpu_splicer_copy (SpecGpuSplicer *self, const SpecRowCopy *copies, gsize count,
    const SpecCallerStream *caller, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecCopyArgs args = {0};
  SpecStatus status = SPEC_STATUS_OK;
  for (gsize done = 0; done < count && status == SPEC_STATUS_OK; done += args.count) {
    args.count = MIN (count - done, SPEC_LISTED_COPIES);
    args.first_row = done ? copies[done - 1].end_row : 0;
    memcpy (args.copies, copies + done, args.count * sizeof *copies);
    guintptr places = 0;
    guint most_bytes = 0;
    for (const SpecRowCopy *c = args.copies; c < args.copies + args.count; c++) {
      places |= (guintptr) c->to | (guintptr) c->from | c->to_stride | c->from_stride | c->bytes;
      most_bytes = MAX (most_bytes, c->bytes);
    }
    args.word_bytes = places % 4 ? 2 : 4;
    args.tiling = spec_shallow_tiling (
        args.copies[args.count - 1].end_row - args.first_row, most_bytes / args.word_bytes);
    const SpecLaunch launch = spec_tiled_launch (SPEC_KERNEL_COPY_ROWS, self->copy.function, &args);
    status = spec_cuda->launch (&launch, spec_caller_stream (caller));
  }
  return spec_device_check (status, "copying a stream's frames", error);
}

gboolean
spec_gpu_splicer_tally (SpecGpuSplicer *self, const SpecTallyRows *rows, const SpecTally *tallies,
    gsize count, const SpecCallerStream *caller, GError **error)
{
  g_auto (SpecDeviceScope) scope = {0};
  if (!spec_device_enter (&scope, self->device, error))
    return FALSE;

  SpecTallyArgs args = {.rows = *rows};
  SpecStatus status = SPEC_STATUS_OK;
  for (gsize done = 0; done < count && status == SPEC_STATUS_OK; done += args.count) {
    args.count = MIN (count - done, SPEC_LISTED_TALLIES);
    args.first_row = done ? tallies[done - 1].end_row : 0;
    memcpy (args.tallies, tallies + done, args.count * sizeof *tallies);
    args.tiling =
        spec_shallow_tiling (args.tallies[args.count - 1].end_row - args.first_row, rows->values);
    const SpecLaunch launch = spec_tiled_launch (SPEC_KERNEL_TALLY, self->tally.function, &args);
    status = spec_cuda->launch (&launch, spec_caller_stream (caller));
  }
  return spec_device_check (status, "averaging", error);
}
