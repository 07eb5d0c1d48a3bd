/* What `fused` and `cufft` share: memory, tables, row stages, and a job's way to the GPU and back.
 * Each adds a method that turns samples on the GPU into values on the GPU. */
#pragma once

#include "cuda/device.h"
#include "cuda/kernel-table.h"

/* All the GPU memory of one back end: a list of regions, taken together and given back together. */

#define SPEC_MAX_REGIONS (2 * SPEC_MAX_JOBS_IN_FLIGHT + 2 * SPEC_MAX_STAGES + 24)

typedef struct {
  void **address; /* set by spec_arena_take () */
  gsize size;
  GBytes *contents; /* or NULL; borrowed */
} SpecArenaRegion;

typedef struct {
  SpecArenaRegion regions[SPEC_MAX_REGIONS];
  guint region_count;
  void *blocks[SPEC_MAX_REGIONS];
  guint block_count;
  gsize taken_bytes; /* from the card, by the blocks */
} SpecArena;

/* `address` points to a pointer of any type. An empty region is left out. */
void spec_arena_add (SpecArena *arena, void *address, gsize size);
void spec_arena_add_table (SpecArena *arena, void *address, GBytes *contents);

/* The size of one block that holds all the regions. */
gsize spec_arena_length (const SpecArena *arena);

/* What such a block takes from the card. */
gsize spec_arena_bytes (const SpecArena *arena);

/* Points the regions into a block that belongs to someone else. */
void spec_arena_place (const SpecArena *arena, void *block);

/* Takes one block, or one for each region if the card's free memory is in pieces. Then uploads the
 * tables and clears the rest. Pieces take more memory, and fail if that would exceed `limit`. */
SpecStatus spec_arena_take (SpecArena *arena, gsize limit, SpecCudaStream *stream);

/* Frees the blocks, and keeps the list. */
void spec_arena_give_back (SpecArena *arena);

/* Frees the blocks, and empties the list. */
void spec_arena_clear (SpecArena *arena);

typedef struct SpecGpuMethod SpecGpuMethod;

typedef struct {
  gsize count;
  gssize to_step; /* in bytes */
  gssize from_step;
} SpecMoveAxis;

/* A copy within host memory, of a grid of pieces of `width` bytes. */
typedef struct {
  guint8 *to;
  const guint8 *from;
  gsize width;
  SpecMoveAxis inner;
  SpecMoveAxis outer;
} SpecMove;

typedef struct {
  guint count;
  gboolean is_shared; /* among threads */
  SpecMove list[SPEC_MAX_SEGMENTS];
} SpecMoves;

/* Each job in flight has a stream and buffers of its own, so that one job uploads while another
 * computes and a third downloads. */
typedef struct {
  SpecCudaStream *stream;
  SpecCudaEvent *done;
  guint8 *input;
  guint8 *output;

  /* Their twins in host memory, or NULL, and what takes the job's output on from there. */
  guint8 *staged_input;
  guint8 *staged_output;
  SpecMoves deliveries;
} SpecGpuFlight;

/* In a flight's input buffer, each plane of each segment starts on a multiple of this. */
#define SPEC_PLANE_ALIGNMENT 16

/* A host copy, kept until the back end has opened, and its place on the GPU. */
typedef struct {
  GBytes *contents;
  const void *on_gpu;
} SpecGpuTable;

#define SPEC_TABLES_OF_A_STAGE 2

typedef enum {
  SPEC_TABLE_WINDOW,
  SPEC_TABLE_MIDDLE_TWIDDLES,
  SPEC_TABLE_LAST_TWIDDLES,
  SPEC_TABLE_SPLIT_TWIDDLES,
  SPEC_TABLE_BUTTERFLIES, /* these two are for the planned kernel */
  SPEC_TABLE_COLUMN_PAIRS,
  SPEC_TABLE_COLUMN_PLACES, /* these two are for the four-step kernels, */
  SPEC_TABLE_ROW_PLACES,    /* and this one for the mixed-radix kernel too */
  SPEC_TABLE_CHIRP,
  SPEC_TABLE_CHIRP_FILTER,
  SPEC_TABLE_FILTERS, /* these two are for a fused filterbank */
  SPEC_TABLE_WEIGHTS,
  SPEC_TABLE_RESAMPLING,
  SPEC_TABLE_GROUP_STARTS,
  SPEC_TABLE_REMAINDERS,
  SPEC_TABLE_FIRST_OF_STAGES,
  SPEC_TABLE_COUNT = SPEC_TABLE_FIRST_OF_STAGES + SPEC_TABLES_OF_A_STAGE * SPEC_MAX_STAGES
} SpecGpuTableKind;

/* The resampling stage. One launch writes a job's samples at the analysis rate to a buffer of
 * planar floats, and the method's kernels then cut their frames from that. Samples that need no
 * resampling, but that those kernels would read slowly, are unpacked to the buffer instead. */
typedef struct {
  SpecGpuKernel kernel;
  void *function; /* NULL if the frames are cut from the input itself */
  gsize shared_bytes;
  guint threads;
  guint block_outputs;
  guint period_outputs; /* a stretch starts on a multiple of this */
  SpecResampleArgs args;
  float *buffer;        /* it is scratch, which jobs share */
  gdouble *wide_buffer; /* takes its place for the frames if the plan widens */
} SpecGpuResampler;

/* The step of remove-trend, which follows any resampling. One launch writes each window, less its
 * line, to a buffer of floats. The method's kernels take that for a run whose hop is a window, so
 * they need no code for trends. */
typedef struct {
  SpecGpuKernel kernel;
  void *function; /* NULL without remove-trend */
  SpecSource input;
  SpecTrendArgs args;
  float *buffer; /* it is scratch, which jobs share */
} SpecGpuDetrender;

typedef struct {
  SpecBackend parent;
  const SpecGpuMethod *method;
  const SpecPlan *plan;
  SpecSource source; /* of what the frames are cut from */
  SpecGpuResampler resampler;
  SpecGpuDetrender detrender;
  gint device;
  guint64 timeout;
  guint max_segments;
  SpecGpuTable tables[SPEC_TABLE_COUNT];
  void *stage_functions[SPEC_KERNEL_FIRST_FUSED];
  guint band_tasks; /* of a filterbank that has a kernel of its own */
  guint product_tiles;
  guint product_threads; /* that the card runs at once */

  /* The flights are used in turn. The first one's stream also serves for setting up, so it exists
   * even if `flight_count` is 0. */
  SpecGpuFlight flights[SPEC_MAX_JOBS_IN_FLIGHT];
  guint flight_count;
  guint64 jobs_submitted;
  guint64 jobs_finished;
  guint8 *staging; /* holds all the flights' twins */
  gboolean is_staging_pinned;
  guint threads; /* that copy; 0 chooses */

  SpecArena arena;
  SpecArena workspace;   /* the scratch, if the caller provides it; otherwise that is in `arena` */
  gsize library_bytes;   /* an allowance for what cuFFT takes by itself */
  gsize unplanned_bytes; /* the most that plan () may yet add to the regions */

  /* Kernels write to the two in turn. Jobs share them, so each waits for `scratch_free`. */
  float *scratch[2];
  float *pair_scratch[2]; /* takes its place from the products on, for one segment at a time */
  SpecCudaEvent *scratch_free;

  /* On the caller's stream, for an average that is longer than a batch. */
  float *batch_average;
  SpecTotal *average_totals;

  /* On the caller's stream, for a ragged segment. The ends lie behind the workspace's regions, so
   * that only a caller with lengths needs room for them. */
  SpecSignalEnd *signal_ends;
  SpecGroup *groups;
  SpecTrim *trims; /* of each of the groups, where they share frames */
} SpecGpuBackend;

/* A segment, once its memory is where kernels can reach it. */
typedef struct {
  SpecSamples samples;
  guint frames;
  guint group;
  guint intervals;
  float *output;
  SpecTrim trim;
} SpecGpuSegment;

typedef struct {
  SpecCudaStream *stream;
  const SpecStage *stages_end;
  SpecSource source; /* the back end's, with this job's signals and strides */
  guint segment_count;
  SpecGpuSegment segments[SPEC_MAX_SEGMENTS];
} SpecGpuJob;

/* The device is the thread's current one during all of these. */
struct SpecGpuMethod {
  gsize instance_size;
  gboolean converts_in_registers; /* so it loads more than F32 and S16 quickly, and mixes stereo */

  /* Loads kernels and builds tables. May lower `parent.max_frames`. */
  gboolean (*prepare) (SpecGpuBackend *self, const SpecBackendConfig *config, GError **error);

  /* Lists the method's own regions in `arena`, for jobs of up to `frames` frames. */
  void (*add_scratch) (SpecGpuBackend *self, SpecArena *arena, guint frames);

  /* Optional. plan () comes before memory is taken and may raise what add_scratch () asks for;
   * warm_up () comes after. Both come again, after unplan (), when a smaller batch is tried. */
  SpecStatus (*plan) (SpecGpuBackend *self, guint frames);
  SpecStatus (*warm_up) (SpecGpuBackend *self);
  void (*unplan) (SpecGpuBackend *self);

  SpecStatus (*enqueue) (SpecGpuBackend *self, const SpecGpuJob *job);
};

SpecBackend *spec_gpu_backend_open (const SpecBackendClass *klass, const SpecGpuMethod *method,
    const SpecPlan *plan, const SpecBackendConfig *config, GError **error);
void spec_gpu_backend_close (SpecBackend *backend);

/* The room for the ends of as many signals as a job of so many frames may have. */
gsize spec_gpu_count_end_bytes (guint frames);

/* Puts the detrender between the back end's source and its method, and so changes that source. */
gboolean spec_gpu_detrender_prepare (SpecGpuBackend *backend, GError **error);
void spec_gpu_detrender_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames);

/* Launches the kernel, and points the job at its output. */
SpecStatus spec_gpu_detrend (SpecGpuBackend *backend, SpecGpuJob *job);

/* Loads a kernel now, so that launching it allocates nothing. One that the card cannot launch with
 * `info`'s threads and shared memory is SPEC_ERROR_UNSUPPORTED. */
gboolean spec_gpu_backend_load (
    SpecGpuBackend *self, guint kernel, SpecKernelInfo *info, GError **error);

/* Whether a plan that does not resample has its input unpacked. */
gboolean spec_gpu_unpacks (const SpecPlan *plan, const SpecGpuMethod *method);

/* Chooses and loads a kernel, and builds its tables. `input` describes the plan's input. */
gboolean spec_gpu_resampler_prepare (SpecGpuBackend *backend, SpecSource input, GError **error);

/* Lists the buffer in `arena`, for jobs of up to `frames` frames. */
void spec_gpu_resampler_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames);

/* Launches the kernel, and points the samples of `gpu_job`'s segments at what it writes. */
SpecStatus spec_gpu_resample (SpecGpuBackend *backend, const SpecJob *job, SpecGpuJob *gpu_job);

/* staging.c serves jobs in plain host memory. */

/* Gives each flight its twins, which are pinned if that can be done. */
gboolean spec_staging_take (
    SpecGpuBackend *self, gsize input_bytes, gsize output_bytes, GError **error);
void spec_staging_give_back (SpecGpuBackend *self);

/* Copies the job's samples to `staged`, and points `gpu_job` at them. Returns the bytes taken. */
gsize spec_staging_gather (
    const SpecGpuBackend *self, const SpecJob *job, guint8 *staged, SpecGpuJob *gpu_job);

/* Does the moves on several threads, and empties their list. */
void spec_staging_move (const SpecGpuBackend *self, SpecMoves *moves);

/* signals.c serves segments whose signals or intervals differ in length. */

/* Launches SPEC_KERNEL_MEASURE_SIGNALS. The caller has filled in all but the lengths and the
 * tiling. */
SpecStatus spec_gpu_measure (void *function, SpecMeasureArgs *args, const SpecSignals *signals,
    guint intervals, SpecCudaStream *stream);

/* Launches what must come before the segment's other kernels, and completes `job`'s signals. */
SpecStatus spec_gpu_measure_signals (
    SpecGpuBackend *backend, const SpecSegment *segment, gboolean partial, SpecGpuJob *job);

/* Launches what must come after them, where `output` has `frames` frames of each signal. */
SpecStatus spec_gpu_fill_tails (
    SpecGpuBackend *backend, const SpecGpuJob *job, float *output, guint frames);

/* tables.c lays out a plan's tables as the kernels read them. */

/* Zeroed, and owned by the table. */
static inline void *
spec_gpu_table_new (SpecGpuTable *table, gsize count, gsize size)
{
  void *contents = g_malloc0_n (count, size);
  table->contents = g_bytes_new_take (contents, count * size);
  return contents;
}

/* A compiled shape's twiddles, and its window. */
void spec_tables_for_twiddles (const SpecFusedShape *shape, SpecGpuTable *tables);
void spec_tables_for_window (
    const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables);

/* Also completes a shape from spec_planner_choose (), but for its rows. */
void spec_tables_for_planned (const SpecPlan *plan, SpecPlannedShape *shape, SpecGpuTable *tables);

/* filter-pieces.c shares a filterbank out among the threads of a fused kernel. */

/* The filterbank that a fused kernel applies, or NULL. One that is dense, or too large for a
 * SpecFilterPiece's fields, is left to a kernel of its own. */
const SpecStage *spec_filter_pieces_stage (const SpecPlan *plan);

/* Makes the tables, and fills in the counts of `args`. A row in shared memory has room for
 * `most_row_floats`. Returns how many it needs: for the bins, and the partial sums behind them. */
guint spec_filter_pieces_build (const SpecPlan *plan, guint threads, guint most_row_floats,
    SpecGpuTable *tables, SpecFilterbankArgs *args);

/* bands.c serves the row stage of a sparse filterbank. */

void spec_bands_prepare (SpecGpuBackend *backend, const SpecStage *stage, SpecGpuTable *tables);

/* Completes the arguments' tiling, and fills in the blocks, the threads and the shared memory. */
void spec_bands_describe_launch (SpecLaunch *launch);

/* matrix.c serves the row stages that multiply by a whole matrix. */

gboolean spec_matrix_takes (const SpecStage *stage);

/* Builds its table. The transposed one takes a gradient from the stage's output to its input. */
void spec_matrix_build (const SpecStage *stage, gboolean is_transposed, SpecGpuTable *table);

/* Loads the kernels, and gives contents to `table`. */
gboolean spec_matrix_prepare (
    SpecGpuBackend *backend, const SpecStage *stage, SpecGpuTable *table, GError **error);

/* With more than one, the stage takes a second launch. */
guint spec_matrix_count_chunks (const SpecStage *stage);

/* Chooses the kernel for the tiling's rows and columns, and completes the arguments for it. */
SpecGpuKernel spec_matrix_choose (SpecRowArgs *args, guint terms, guint chunks);

/* Fills in the blocks and the shared memory. */
void spec_matrix_describe_launch (SpecLaunch *launch);

/* stages.c launches the kernels of one segment, one after another. Each takes all of its signals,
 * and reads what the last one wrote.
 *
 * A method launches its own kernels for the start of the plan. The row stages that are left run
 * from the table in stages.c. */

/* A long group is averaged in a tree, so that many threads share the work. Each launch merges this
 * many parts into one, or twice as many if that completes the group. */
#define SPEC_MERGED_PARTS 32

/* How far a segment has come. */
typedef struct {
  SpecGpuBackend *backend;
  const SpecGpuJob *job;
  const SpecGpuSegment *segment;
  SpecStatus status;     /* once it is a failure, nothing more is launched */
  const SpecStage *next; /* the first stage that no kernel has completed */

  gsize scratch_offset; /* where the segment's part of each scratch buffer starts, in floats */
  guint turn;           /* the scratch buffer to write next */

  /* What the last kernel wrote. Each row holds the average of up to `span` frames. */
  const float *rows;
  guint width;
  guint span;
} SpecProgress;

/* Loads the kernels and builds the tables of the row stages from `first` on. */
gboolean spec_stages_prepare (SpecGpuBackend *backend, const SpecStage *first, GError **error);
gboolean spec_stages_load (SpecGpuBackend *backend, SpecGpuKernel kernel, GError **error);

/* How many kernels the row stages from `first` on may launch for one segment, if that is under 2.
 * Groups of up to `span` frames have been averaged before them. */
guint spec_stages_count_launches (const SpecPlan *plan, const SpecStage *first, guint span);

/* Returns where a kernel writes its rows of `width`. First set `next` and `span` to what they will
 * be after that kernel. If a log comes next, the kernel takes it too, and `log` says how. */
float *spec_stages_advance (SpecProgress *progress, guint width, SpecLogArgs *log);

/* Launches a stage kernel. Its arguments start with their SpecTiling. */
void spec_stages_launch (SpecProgress *progress, SpecGpuKernel kernel, void *args);

/* Launches any listed kernel. This fills in its function, and gives it one row of blocks. */
void spec_stages_launch_blocks (SpecProgress *progress, SpecLaunch launch);

/* Advances, fills in the kernel's input, output and log, and launches it. */
void spec_stages_run (SpecProgress *progress, SpecGpuKernel kernel, SpecRowArgs *args, guint width);

/* Runs the next stage, which is one for matrix.c, on so many rows. */
void spec_matrix_run (SpecProgress *progress, const SpecGpuTable *table, guint rows);

/* pairs.c serves the stage of the products, and holds the scratch of those that follow it. */
gboolean spec_products_prepare (SpecGpuBackend *backend, SpecGpuTable *table, GError **error);
void spec_products_add_scratch (SpecGpuBackend *backend, SpecArena *arena, guint frames);
void spec_products_run (SpecProgress *progress, const SpecGpuTable *table);

/* Runs all the stages that are left. */
SpecStatus spec_stages_finish (SpecProgress *progress);

/* Each thread takes SPEC_TILE_DEPTH columns. */
SpecTiling spec_tiling (guint rows, guint columns);

/* Threads take fewer columns where that would leave part of the card idle. */
SpecTiling spec_shallow_tiling (guint rows, guint columns);

/* The launch of a kernel whose arguments start with their SpecTiling. */
SpecLaunch spec_tiled_launch (SpecGpuKernel kernel, void *function, void *args);

SpecBins spec_bins (const SpecPlan *plan);

/* Whether a fused kernel can load a point of I/Q in this format at one go. */
static inline gboolean
spec_format_loads_iq (SpecFormat format)
{
  return format == SPEC_FORMAT_F32 || format <= SPEC_FORMAT_S16;
}

/* The part that holds `frame`, where the groups are all of one length. */
static inline guint
spec_part_of (const SpecParts *parts, guint frame)
{
  g_assert (parts->group > 0 && parts->span > 0);
  return frame / parts->group * parts->per_group + frame % parts->group / parts->span;
}

static inline SpecParts
spec_parts (const SpecGpuSegment *segment, guint span)
{
  SpecParts parts = {
      segment->frames, segment->group, span, spec_divide_up (segment->group, span), 0};
  parts.count = segment->intervals && span > 1 ? segment->intervals * parts.per_group
                                               : spec_part_of (&parts, parts.frames - 1) + 1;
  return parts;
}

/* The trims that belong to a job's groups, or NULL. */
static inline const SpecTrim *
spec_gpu_find_trims (const SpecGpuBackend *backend, const SpecGpuJob *job)
{
  const SpecGroup *groups = job->source.signals.groups;
  return groups && backend->trims ? backend->trims + (groups - backend->groups) : NULL;
}

/* Whether a whole window of little-endian samples goes to the FFT just as it is stored. */
gboolean spec_source_is_plain (const SpecSource *source, const SpecPlan *plan);
