/* What the engine, and all above it, may ask of a GPU. cuda/ implements it. Every build has these
 * functions; one without CUDA fails with SPEC_ERROR_NO_GPU. Any thread may call them. */
#pragma once

#include "engine/backend/backend.h"
#include "engine/backend/splice.h"
#include "engine/backend/steps.h"
#include "engine/backend/tally.h"
#include "engine/clip/clip.h"

extern const SpecBackendClass spec_backend_fused;
extern const SpecBackendClass spec_backend_cufft;

/* Starts a job. Its samples and its output must last until it has been waited for, or the back end
 * is closed; the structs need not. */
gboolean spec_gpu_backend_submit (SpecBackend *backend, const SpecJob *job, GError **error);

/* Returns once the output of the oldest job in flight is complete. After submitting or waiting has
 * failed, only closing may follow. */
gboolean spec_gpu_backend_wait (SpecBackend *backend, GError **error);

/* Puts a job, whose samples and output are in device memory, on the caller's CUDA stream. It
 * neither waits nor allocates, so the stream may be capturing a graph. */
gboolean spec_gpu_backend_enqueue (
    SpecBackend *backend, const SpecJob *job, const SpecCallerStream *caller, GError **error);

/* The same for a partial job of this one segment, whose frame is added to totals in float64. At the
 * group's end, it runs the later stages and writes the segment's output. */
gboolean spec_gpu_backend_enqueue_partial (SpecBackend *backend, const SpecSegment *segment,
    SpecGroupPlace place, const SpecCallerStream *caller, GError **error);

/* Writes the output frames of each signal to `counts`, in device memory and on the caller's stream.
 * A length that is not from 0 to `padded_samples` gives -1. It needs no workspace. */
gboolean spec_gpu_backend_count_frames (SpecBackend *backend, const SpecSignals *signals,
    gint64 padded_samples, gint64 *counts, const SpecCallerStream *caller, GError **error);

/* Notes how far the caller's stream has come. The download waits only for the work before that. */
gboolean spec_gpu_backend_mark (
    SpecBackend *backend, const SpecCallerStream *caller, GError **error);
gboolean spec_gpu_backend_download_marked (
    SpecBackend *backend, void *to, const void *from, gsize size, GError **error);

/* Whether the caller's stream is capturing a graph. */
gboolean spec_gpu_is_capturing (gint device, const SpecCallerStream *caller);

/* Starts CUDA on `device`, or says why it cannot run. Every other function here
 * does so itself. */
gboolean spec_gpu_start (gint device, GError **error);

/* The same on a thread of its own, so that the wait overlaps the pipeline's start. Join the
 * thread, if there is one: a process must not exit while CUDA is starting. */
GThread *spec_gpu_start_early (gint device);

/* Whether this process has started CUDA on `device`, here or in another library, or is starting
 * it early. Unlike the other functions, this one does not start it. */
gboolean spec_gpu_has_started (gint device);

/* Whether a job on `device` has run out of time. Such a GPU may still wake up and write the output
 * of its unfinished jobs, so its memory, pinned memory included, is never freed. */
gboolean spec_gpu_has_hung (gint device);

/* Whether the machine has a GPU, as far as one can tell, even one that this process cannot use. */
gboolean spec_gpu_is_installed (void);

/* `kind` is SPEC_MEMORY_PINNED or SPEC_MEMORY_DEVICE. The memory is aligned to 256 bytes and may
 * outlive every back end. Pinned memory stays readable after the GPU has failed. */
void *spec_gpu_alloc (gint device, SpecMemoryKind kind, gsize size, GError **error);
void spec_gpu_free (gint device, SpecMemoryKind kind, void *memory);

/* What a device block of `size` bytes takes from the card, whose memory comes in pages. */
gsize spec_gpu_footprint (gsize size);

/* Copies between any two kinds of memory, and returns when the copy is complete. */
gboolean spec_gpu_copy (gint device, void *to, const void *from, gsize size, GError **error);

/* Puts a copy of a little host memory on the caller's stream, and does not wait for that. The
 * host's memory is free again when this returns. */
gboolean spec_gpu_upload (gint device, void *to, const void *from, gsize size,
    const SpecCallerStream *caller, GError **error);

/* Waits for CUDA's legacy default stream, where a caller that names no stream has its work done. */
gboolean spec_gpu_wait_for_default_stream (gint device, GError **error);

/* Whether the whole range is pinned, by us or by the application. Costs about a microsecond. */
gboolean spec_gpu_is_pinned (gint device, const void *memory, gsize size);

/* CUDA's versions are 1000 * major + 10 * minor, cuFFT's 1000 * major + 100 * minor + patch;
 * 0 is absent. */
typedef struct {
  gint driver;
  gint runtime;
  gint cufft;
} SpecGpuVersions;

void spec_gpu_get_versions (SpecGpuVersions *versions);

/* Where to look for cuFFT before the system's folders. Call it before anything uses a GPU. */
void spec_gpu_set_cufft_folders (const char *const *folders);

/* 0, with the cause, where there is none. */
guint spec_gpu_count (GError **error);

typedef struct {
  char name[256];
  gint capability; /* 10 * major + minor */
  gint multiprocessors;
  gsize free_bytes;
  gsize total_bytes;
} SpecGpuInfo;

gboolean spec_gpu_describe (gint device, SpecGpuInfo *info, GError **error);

typedef struct {
  const char *name;
  gint registers;     /* a thread */
  gint threads;       /* a block */
  gsize shared_bytes; /* a block */
  gsize local_bytes;
  gint resident_blocks; /* a multiprocessor; 0 where the card cannot launch the kernel */
  gdouble occupancy;    /* 0 to 1 */
  void *function;       /* what launches it on that device */
} SpecKernelInfo;

guint spec_gpu_kernel_count (void);
gboolean spec_gpu_describe_kernel (gint device, guint index, SpecKernelInfo *info, GError **error);

/* Clips are made on a GPU from frames that are there already. */

typedef struct SpecGpuClipper SpecGpuClipper;

/* Loads the kernels, and uploads the format's mean, std and DCT. Any thread may use the clipper. */
SpecGpuClipper *spec_gpu_clipper_new (
    gint device, const SpecClipFormat *format, const SpecShape *shape, GError **error);
void spec_gpu_clipper_free (SpecGpuClipper *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecGpuClipper, spec_gpu_clipper_free)

/* The workspace that each clip of `length` frames needs. A set's is aligned to 16 bytes. */
gsize spec_gpu_clipper_count_workspace (const SpecGpuClipper *self, gint64 length);

/* Does what spec_clipper_fill () does, in device memory, and returns when the clips are complete.
 */
gboolean spec_gpu_clipper_fill (const SpecGpuClipper *self, const SpecClipSet *set, GError **error);

/* The same for each set, on the caller's CUDA stream. It neither waits nor allocates. */
gboolean spec_gpu_clipper_enqueue (const SpecGpuClipper *self, const SpecClipSet *sets, gsize count,
    const SpecCallerStream *caller, GError **error);

/* A stream keeps what its rows hold on the GPU by splicing. */

typedef struct SpecGpuSplicer SpecGpuSplicer;

SpecGpuSplicer *spec_gpu_splicer_new (gint device, GError **error);

/* Waits for the latest push that has ended. */
void spec_gpu_splicer_free (SpecGpuSplicer *self);

typedef enum {
  SPEC_PUSH_STARTS, /* the caller's stream will first wait for the push before */
  SPEC_PUSH_WAITS,  /* the thread waits for the caller's stream */
  SPEC_PUSH_ENDS,
} SpecPushStep;

gboolean spec_gpu_splicer_order (
    SpecGpuSplicer *self, SpecPushStep step, const SpecCallerStream *caller, GError **error);

/* Splices rows in device memory, on the caller's stream. It neither waits nor allocates. */
gboolean spec_gpu_splicer_enqueue (SpecGpuSplicer *self, const SpecSpliceRows *rows,
    const SpecSplice *splices, gsize count, const SpecCallerStream *caller, GError **error);

/* Likewise. No copy may write what another reads or writes. */
gboolean spec_gpu_splicer_copy (SpecGpuSplicer *self, const SpecRowCopy *copies, gsize count,
    const SpecCallerStream *caller, GError **error);

/* Likewise. A row may come several times only if the averages close. */
gboolean spec_gpu_splicer_tally (SpecGpuSplicer *self, const SpecTallyRows *rows,
    const SpecTally *tallies, gsize count, const SpecCallerStream *caller, GError **error);

/* Takes so many packed frames of the average stage through the rest of the plan, on the caller's
 * stream. */
gboolean spec_gpu_backend_finish_averages (SpecBackend *backend, const float *means, gsize count,
    void *output, const SpecCallerStream *caller, GError **error);

/* The steps from spectra back to samples. One thread at a time may use these. */

typedef struct SpecGpuSteps SpecGpuSteps;

/* Loads the kernels. */
SpecGpuSteps *spec_gpu_steps_new (gint device, GError **error);
void spec_gpu_steps_free (SpecGpuSteps *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecGpuSteps, spec_gpu_steps_free)

/* Returns a copy in device memory, which lasts as long as `self`. */
const void *spec_gpu_steps_add_table (SpecGpuSteps *self, GBytes *contents, GError **error);

/* Sets SPEC_STEP_SYNTHESISE up for frames of these sizes, if a kernel takes them on this card. */
gboolean spec_gpu_steps_try_fusing (
    SpecGpuSteps *self, const SpecWindows *windows, gboolean *is_fused, GError **error);

/* After that, lets the kernel take a gradient from its samples, if it can analyse them by `plan`.
 * Its batches then have `analysed`, and the tables of their `spectra` are bin tables. */
gboolean spec_gpu_steps_try_reanalysing (
    SpecGpuSteps *self, const SpecPlan *plan, gboolean *reanalyses, GError **error);

/* Sets SPEC_STEP_MULTIPLY up, if the filterbank is so dense that a matrix product is quicker. */
gboolean spec_gpu_steps_try_multiplying (
    SpecGpuSteps *self, const SpecStage *filterbank, gboolean *multiplies, GError **error);

/* Adds a table in the order in which that kernel holds its bins. Each row of `contents` has a
 * 32-bit value for `count` bins from `first` on. The other bins get zeros. */
const void *spec_gpu_steps_add_bin_table (
    SpecGpuSteps *self, GBytes *contents, guint first, guint count, GError **error);

/* Puts a step with rows and columns on the caller's stream. It neither waits nor allocates. */
gboolean spec_gpu_steps_enqueue (
    SpecGpuSteps *self, const SpecStep *step, const SpecCallerStream *caller, GError **error);

/* Likewise writes the extent of each signal. A wrong length gives -1 samples. */
gboolean spec_gpu_steps_measure (SpecGpuSteps *self, const SpecFraming *framing,
    const SpecSignals *signals, gint64 padded_samples, SpecExtent *extents,
    const SpecCallerStream *caller, GError **error);

/* A CUDA stream of its own, for a caller that has none. */
void *spec_gpu_steps_get_stream (const SpecGpuSteps *self);

/* `rows` pieces of `width` bytes, a pitch apart. */
typedef struct {
  void *to;
  gsize to_pitch;
  const void *from;
  gsize from_pitch;
  gsize width;
  gsize rows;
} SpecCopy;

/* Copies on that stream, and returns when the copy is complete. Unless `timeout` is 0, it first
 * waits for the stream's earlier work for at most so many nanoseconds. */
gboolean spec_gpu_steps_copy (
    SpecGpuSteps *self, const SpecCopy *copy, guint64 timeout, GError **error);
