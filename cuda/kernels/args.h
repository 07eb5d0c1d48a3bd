/* What the host hands to each kernel. C and C++ both read this. */
#pragma once

#include "cuda/kernels/tuning.h"
#include "engine/plan/framing.h"
#include "engine/plan/widening.h"

/* Kernels divide a number below 2^31 by multiplying and shifting. All zeros always give 0. */
typedef struct {
  uint32_t multiplier;
  uint32_t shift;
} SpecDivisor;

static inline SpecDivisor
spec_divisor (uint32_t divisor)
{
  const uint32_t shift = divisor > 1 ? 32 - __builtin_clz (divisor - 1) : 0;
  const SpecDivisor result = {(uint32_t) (((1ULL << (31 + shift)) + divisor - 1) / divisor), shift};
  return result;
}

/* Where a signal with a length of its own ends. The 32-bit numbers count within the segment. */
typedef struct {
  int64_t run_samples;
  int64_t run_length;
  uint32_t sample_count; /* of the input */
  uint32_t frames;
  uint32_t end_inner_frame;
  uint32_t output_frames; /* or SPEC_WRONG_LENGTH */
} SpecSignalEnd;

#define SPEC_WRONG_LENGTH UINT32_MAX

/* The frames of a segment that make one output frame. */
typedef struct {
  uint32_t first;
  uint32_t count;
} SpecGroup;

/* The signals that a launch's segment stands for. All have room for as many frames as the longest,
 * and their values follow each other in every buffer. A launch of several segments has one signal.
 */
typedef struct {
  uint32_t count;
  uint32_t group_stride;     /* from one signal's groups to the next one's */
  int64_t stride;            /* bytes from one signal's samples to the next one's */
  const SpecSignalEnd *ends; /* NULL if all are of one length */
  const SpecGroup *groups;   /* NULL unless they are intervals of average-time */
} SpecGpuSignals;

/* How a fused kernel reads a window that lies wholly inside the run. */
typedef enum {
  SPEC_LOAD_BUFFERED,   /* through shared memory: any format and any mix */
  SPEC_LOAD_WORD_PAIRS, /* adjacent 32-bit words, each window starting on 8 bytes */
  SPEC_LOAD_WORDS,
  SPEC_LOAD_STRIDED_WORDS,
  SPEC_LOAD_S16, /* these two also take F16 */
  SPEC_LOAD_STRIDED_S16,
  SPEC_LOAD_DOUBLES,         /* adjacent F64, in a compiled shape */
  SPEC_LOAD_IQ_PAIRS,        /* one I/Q signal in F32, S16, S8 or U8, with each pair aligned */
  SPEC_LOAD_PLANAR_MIX,      /* of two channels of F32 */
  SPEC_LOAD_INTERLEAVED_MIX, /* the same, with each pair of samples aligned */
} SpecLoad;

/* How samples are stored and framed. An "item" is one output channel of one frame, or of one part.
 */
typedef struct {
  SpecGpuSignals signals;
  uint32_t sample_stride; /* bytes */
  uint32_t sample_bytes;
  uint32_t hop;
  uint32_t window_size;
  uint32_t window_offset;
  uint32_t channels; /* of the output */
  SpecDivisor by_channels;
  uint32_t mixed; /* input channels added into each */
  SpecFormat format;
  SpecPadding padding;
  float stream_preemphasis;
  float frame_preemphasis;
  bool is_planar;
  bool big_endian;
  bool remove_dc;
  bool is_iq; /* each output channel has two decoded ones, I and Q */
  bool subtracts_baseline;
  bool needs_float64; /* for a mix, a baseline or a scale */
  bool is_simple; /* F32, F16, S16 or S32 in this byte order, where float32 gives the same bits */
  bool is_wide;   /* unmixed F64 or S32 in this byte order, with no stream pre-emphasis */
  double scale;   /* see SpecDecodeStage */
} SpecSource;

/* Where one segment's samples lie, in memory and in their run. */
typedef struct {
  const uint8_t *data;     /* at least one sample of each channel is readable */
  uint64_t channel_stride; /* bytes */
  int64_t first_sample;
  int64_t window_start;
  int64_t run_samples;
  int64_t run_length;
  uint32_t first_inner_frame; /* frames from here to end_inner_frame read no padding */
  uint32_t end_inner_frame;
} SpecSamples;

typedef enum {
  SPEC_BIN_POWER,
  SPEC_BIN_MAGNITUDE,
  SPEC_BIN_COMPLEX
} SpecBinValue;

typedef struct {
  SpecBinValue value;
  float edge_factor; /* for the power at DC and a true Nyquist bin */
  uint32_t first;    /* the kept bins, counted from the lowest frequency */
  uint32_t count;
  SpecPowerFloor floor;
} SpecBins;

/* Clamping and adding are one formula: x <= floor ? of_floor : factor * log2 (x + addend). */
typedef struct {
  bool enabled;
  float floor;
  float of_floor;
  float addend;
  float factor;
} SpecLogArgs;

/* A thread's share of a fused filterbank: a band, or a piece of a wide one. It reads `count`
 * aligned quads of bins from quad `first`. Its weights lie in rows of SPEC_FILTER_RANKS quads,
 * beside those of its neighbours, so that a warp's loads coalesce.
 *
 * A piece of a wide band leaves a partial sum behind the bins. Such a band has one more entry,
 * which adds up `count` floats of the row from float `first`. */
#define SPEC_FILTER_RANKS 32
#define SPEC_PIECE_COUNT_BITS 13
typedef struct {
  uint16_t first;
  uint16_t target;  /* a band; or the number of bands plus a partial sum's place in the row */
  uint32_t weights; /* their first row, then SPEC_PIECE_COUNT_BITS for the count */
} SpecFilterPiece;

typedef struct {
  const SpecFilterPiece *pieces; /* then the wide bands; NULL without a filterbank */
  const float *weights;
  uint32_t piece_count;
  uint32_t wide_bands;
} SpecFilterbankArgs;

/* Kernels divide by multiplying with this. It is exact while dividend x divisor is below 2^31. */
static inline uint32_t
spec_reciprocal (uint32_t divisor)
{
  return ((1U << 31) + divisor - 1) / divisor;
}

/* One of the planned kernel's passes between the first and the last. */
typedef struct {
  uint32_t radix;
  uint32_t stride;          /* places from one of a butterfly's points to the next */
  uint32_t first_butterfly; /* these two count in the table of all such passes */
  uint32_t end_butterfly;
} SpecMiddlePass;

/* What is a template's argument to a compiled shape. planned.cuh explains the terms. */
typedef struct {
  uint32_t points;      /* of a frame */
  uint32_t first, last; /* radices */
  uint32_t threads;
  uint32_t frames; /* of a block */
  uint32_t middle_count;
  SpecMiddlePass middles[SPEC_MOST_MIDDLE_PASSES];

  uint32_t size;              /* of a frame, in samples */
  uint32_t point_bytes;       /* from one point to the next, in the input */
  uint32_t columns;           /* of the last pass */
  uint32_t first_butterflies; /* of a frame */
  uint32_t first_butterflies_reciprocal;
  uint32_t pitch;         /* points from one of the first pass's columns to the next */
  uint32_t frame_pitch;   /* points from one frame to the next */
  uint32_t twiddle_ranks; /* the columns that the middle passes cut, all together */
  uint32_t column_pairs;  /* of the block */
  uint32_t row_floats;    /* of a row of bins; 0 where they go straight to the output */
  uint32_t adders;        /* a frame's sums for remove-dc are first added up into so many */
  uint32_t adders_reciprocal;
} SpecPlannedShape;

/* Shared memory holds a note of this size on each of a block's frames. */
#define SPEC_NOTE_FLOATS 8

/* Where a butterfly of a middle pass starts, and whose twiddles it takes. */
typedef struct {
  uint16_t place;
  uint16_t rank;
} SpecButterfly;

/* A column of the last pass and the column's mirror image, which one thread takes. */
typedef struct {
  uint16_t place;
  uint16_t mirror_place;
  uint16_t column;
  uint16_t frame;
  float split_twiddle[2]; /* of the column's first bin */
} SpecColumnPair;

/* A segment's frames fall into groups that are averaged, and each group into parts of `span`
 * frames. Every group has room for `per_group` parts, so those of a short one may be short or
 * empty. With a span of 1, the parts are simply the frames. */
typedef struct {
  uint32_t frames;
  uint32_t group;
  uint32_t span;
  uint32_t per_group;
  uint32_t count; /* of one signal */
} SpecParts;

typedef struct {
  SpecSamples samples;
  float *output;
  SpecParts parts;
  uint32_t items;

  /* Sets that start in this range of a signal's items read by `load`. The others are buffered. */
  uint32_t first_direct_item;
  uint32_t direct_items;
  uint8_t load;     /* a SpecLoad */
  bool s16_stereo;  /* a word is two S16 channels, not one sample */
  uintptr_t origin; /* where the first frame's transform would start, were it not padded */
} SpecFusedSegment;

/* While a frame is loaded, the samples that a later one adds are fetched into the L2 cache. */
typedef struct {
  uint32_t signals; /* these two say how much later that frame is */
  uint32_t frames;
  uint32_t bytes;         /* up to its end; 0 fetches nothing */
  uint32_t channel_lines; /* each channel's share of the cache lines, if they are interleaved */
  bool has_second_plane;  /* which is mixed in */
} SpecPrefetch;

/* What a kernel makes of a frame's bins while they are in registers. It takes the log there only
 * for whole rows, and averages only the last kind. */
typedef enum {
  SPEC_ROWS_POWER,
  SPEC_ROWS_LOG_POWER,
  SPEC_ROWS_COMPLEX,
  SPEC_ROWS_OTHER,
} SpecRowKind;

/* Each row of the grid's blocks works on one segment. */
typedef struct {
  SpecSource source;
  uint32_t span;               /* the frames of a part, in every segment; 1 without averaging */
  SpecDivisor by_signal_parts; /* these three are zeros for a single signal */
  SpecDivisor by_signal_items;
  uint32_t signal_items;

  /* If the signals or their groups differ in length, each set finds out whether it is direct. Its
   * frames must then lie this far inside the inner ones. */
  bool is_ragged;
  uint32_t frames_before;
  uint32_t frames_behind;

  uint32_t items_per_block;
  uint32_t rounds;
  SpecPrefetch prefetch;
  const float *window;
  const float *middle_twiddles;
  const float *last_twiddles;
  const float *split_twiddles;
  SpecPlannedShape planned;
  const SpecButterfly *butterflies;
  const SpecColumnPair *column_pairs;
  SpecBins bins;
  SpecFilterbankArgs filterbank;
  uint32_t values; /* floats an item */
  uint32_t values_reciprocal;
  bool is_prepared; /* the window is short, or remove-dc or a pre-emphasis comes before it */
  bool reads_sample_before; /* stream pre-emphasis reaches back past the transform's start */
  bool maximum;
  bool writes_whole_rows; /* they lie in shared memory just as they will in the output */
  SpecRowKind rows;
  uint32_t row_floats; /* from one row to the next, in a compiled shape's shared memory */
  SpecLogArgs log;
  SpecFusedSegment segments[SPEC_MAX_SEGMENTS];
} SpecFusedArgs;

#define SPEC_STAGE_THREADS 128

/* How a stage kernel's threads cover `rows` x `columns`: 2^rank_bits threads share each tile of a
 * row, taking up to `depth` columns each. That is at most SPEC_TILE_DEPTH. */
#define SPEC_TILE_DEPTH 8
typedef struct {
  uint32_t rows;
  uint32_t columns;
  uint32_t rank_bits;
  uint32_t tiles;
  uint32_t depth;
} SpecTiling;

typedef struct {
  double value; /* a sum or a maximum */
  double frames;
} SpecTotal;

/* A thread of the filterbank's kernel takes one task on so many rows, and so many terms at a time.
 */
#define SPEC_BAND_THREADS 512
#define SPEC_BAND_ROWS 4
#define SPEC_BAND_TERMS 8
typedef struct {
  uint32_t first_bin;
  uint32_t first_weight;
  uint32_t band;
  uint16_t terms;
  uint16_t team; /* a power of two: the band's tasks, and the bins from one term to the next */
} SpecBandTask;

/* The kernel of a row stage reads rows of `input` and writes rows of `output`. */
typedef struct {
  SpecTiling tiling;
  const float *input;
  uint32_t input_width; /* floats */
  const float *table;   /* such as a filterbank's weights or the DCT */
  SpecLogArgs log;
  float *output;
  union {
    struct {
      const SpecBandTask *tasks;
      uint32_t count;
    } bands;
    struct {
      uint32_t pitch;  /* floats from one term's weights to the next one's */
      uint32_t chunks; /* of the terms; each gives its own sums, and another kernel adds those */
      uint32_t chunk_terms;
    } matrix;
    struct {
      uint32_t input_rows; /* of a frame */
      uint32_t output_rows;
    } coherence;
    struct {
      SpecGpuSignals signals;
      SpecParts from;
      SpecParts to;
      SpecTrim trim;         /* of a segment that is one group */
      const SpecTrim *trims; /* in its place, one for each of the signals' groups; or NULL */
      uint32_t channels;
      bool maximum;

      /* These two are for merging the batches of one group. */
      bool is_first;
      SpecTotal *totals; /* one for each of the output's values */
    } average;
  };
} SpecRowArgs;

/* The matrix kernel takes this many terms at a time, for a tile of `scale` times so many rows and
 * columns. Its table is [terms][columns], filled up with zeros to whole large tiles. Within each 32
 * columns, a thread's four lie side by side: 0, 8, 16, 24, 1, 9 and so on. */
#define SPEC_MATRIX_TERMS 16
#define SPEC_MATRIX_ROWS 64
#define SPEC_MATRIX_COLUMNS 32
#define SPEC_MATRIX_PITCH(scale) (SPEC_MATRIX_ROWS * (scale) + 4)

/* Lengths in host memory travel as a launch's arguments, so that a CUDA graph can hold them. */
#define SPEC_LISTED_LENGTHS 448

/* For the kernel that works out what follows from each signal's length. A row is a signal, and a
 * column one of its intervals. Each of the outputs may be NULL. */
typedef struct {
  SpecTiling tiling;
  SpecFraming framing;
  int64_t padded_samples;

  /* What the segment holds. */
  int64_t first_sample, sample_count;
  int64_t first_frame, frames;
  int64_t first_row, rows;

  SpecSignalEnd *ends;
  SpecGroup *groups;
  SpecTrim *trims; /* of the groups */
  int64_t *counts; /* of a whole signal's rows */
  SpecExtent *extents;

  const int64_t *lengths; /* NULL takes the listed ones */
  int64_t listed[SPEC_LISTED_LENGTHS];
} SpecMeasureArgs;

/* For the kernel that fills the output behind each signal's end. A row is a signal, and its columns
 * are the threads that share the work, of which there are at least 16. */
typedef struct {
  SpecTiling tiling;
  const SpecSignalEnd *ends;
  void *output;
  uint32_t frames; /* of a signal's output */
  uint32_t frame_bytes;
} SpecTailArgs;

/* For the resampling kernels. */

#define SPEC_RESAMPLE_THREADS 320

/* A warp of the polyphase kernel computes one group of outputs in each of this many periods. 64
 * took 30% longer with `hq`. */
#define SPEC_WARP_PERIODS 32

/* For the sliding kernel. The pitch counts floats from one chunk to the next in shared memory. */
#define SPEC_SLIDING_THREADS 128
#define SPEC_SLIDING_CHUNK 16
#define SPEC_SLIDING_PITCH 20

/* The cubic kernel passes its input through shared memory in chunks of this many samples. */
#define SPEC_CUBIC_CHUNK 2560
#define SPEC_CUBIC_SHARED_FLOATS (SPEC_CUBIC_CHUNK + SPEC_CUBIC_CHUNK / 32)

/* The outputs that one segment needs, and the input that it holds. Other inputs are zeros. */
typedef struct {
  const uint8_t *samples;
  uint64_t channel_stride; /* bytes */
  uint32_t sample_count;

  /* The sliding and polyphase kernels start with a whole period, and drop its first `skipped`
   * outputs. The cubic kernel starts with the first output, which has this phase. */
  int32_t first_input; /* counted from the first of `samples` */
  uint32_t skipped;
  uint32_t phase;

  uint32_t outputs;
  int64_t first_position; /* of the outputs, in the run */
  uint32_t output_stride; /* floats from one channel to the next */
  float *output;
} SpecResampleStretch;

typedef struct {
  SpecPolyphase shape;
  uint32_t block_periods;
  uint32_t pitch_reciprocal; /* 2^32 / pitch, rounded up */
  const uint32_t *starts;
} SpecPolyphaseArgs;

typedef struct {
  uint32_t up;
  uint32_t down;
  uint32_t down_reciprocal;
  uint32_t steps;  /* the taps of one branch on one plane, in chunks */
  uint32_t chunks; /* of one branch, in a block */
  uint32_t plane_floats;
} SpecSlidingArgs;

typedef struct {
  bool interleaves_lines;
  bool mixes_quads; /* the channels of each sample fill whole, aligned quads */
  uint32_t inner;   /* the lines if they are interleaved, and else the threads of a line */
  SpecDivisor by_inner;
} SpecUnpackArgs;

/* Each row of the grid's blocks works on one stretch. */
typedef struct {
  SpecSource source;      /* only its signals, its format and its channels count */
  uint32_t block_signals; /* in a set, which is 1 but for short ones in the polyphase kernel */
  uint32_t signal_sets;
  uint32_t signal_blocks; /* of a set */
  const float *table;     /* the weights, or cubics as [taps][pieces][SPEC_CUBIC_TERMS] */
  union {
    SpecSlidingArgs sliding;
    SpecPolyphaseArgs polyphase;
    SpecCubics cubic;
    SpecUnpackArgs unpack;
    struct {
      const float *narrow; /* the buffer that the stretches' outputs lie in */
      double *wide;        /* the same places, for float64 */
    } buffers;
  };
  bool widens; /* the resampling kernels then read differences, as widening.h explains */
  SpecWidening widening;
  SpecResampleStretch stretches[SPEC_MAX_SEGMENTS];
} SpecResampleArgs;
