/* What the host hands to each kernel. C and C++ both read this. */
#pragma once

#include "engine/plan/samples.h"

/* How a fused kernel reads a window that lies wholly inside the run. */
typedef enum {
  SPEC_LOAD_BUFFERED,   /* through shared memory: any format, and every step before the window */
  SPEC_LOAD_WORD_PAIRS, /* adjacent 32-bit words, each window starting on 8 bytes */
  SPEC_LOAD_WORDS,
  SPEC_LOAD_STRIDED_WORDS,
  SPEC_LOAD_S16,
  SPEC_LOAD_STRIDED_S16,
} SpecLoad;

/* The samples of a job. An "item" is one output channel of one frame, or of one part. */
typedef struct {
  const uint8_t *samples;  /* at least one of each channel is readable */
  uint64_t channel_stride; /* bytes */
  uint32_t sample_stride;
  uint32_t sample_bytes;
  int64_t first_sample;
  int64_t window_start;
  int64_t run_samples;
  int64_t run_length;
  uint32_t first_inner_frame; /* frames from here to end_inner_frame read no padding */
  uint32_t end_inner_frame;
  uint32_t hop;
  uint32_t window_size;
  uint32_t window_offset;
  uint32_t channels; /* of the output */
  uint32_t mixed;    /* input channels added into each */
  SpecFormat format;
  SpecPadding padding;
  float stream_preemphasis;
  float frame_preemphasis;
  bool big_endian;
  bool remove_dc;
} SpecSource;

typedef enum {
  SPEC_VALUE_POWER,
  SPEC_VALUE_MAGNITUDE,
  SPEC_VALUE_COMPLEX
} SpecValue;

typedef struct {
  SpecValue value;
  float edge_factor; /* for the power at DC and a true Nyquist bin */
  uint32_t first;    /* the kept bins */
  uint32_t count;
} SpecBins;

/* Clamping and adding are one formula: x <= floor ? of_floor : factor * log2 (x + addend). */
typedef struct {
  bool enabled;
  float floor;
  float of_floor;
  float addend;
  float factor;
} SpecLogArgs;

/* A band reads `quads` aligned groups of four bins. Its weights lie SPEC_MEL_RANKS quads apart,
 * between those of its neighbours, so that a warp's loads coalesce. */
#define SPEC_MEL_RANKS 32
typedef struct {
  uint16_t first_quad;
  uint16_t quads;
  uint32_t first_weight;
} SpecMelQuads;

/* A job's frames fall into groups that are averaged, and each group into parts of `span` frames.
 * Only the job's last group, and each group's last part, may be short. */
typedef struct {
  uint32_t frames;
  uint32_t group;
  uint32_t span;
  uint32_t per_group;
} SpecParts;

typedef struct {
  SpecSource source;
  SpecLoad load;
  bool s16_stereo; /* a word is two S16 channels, not one sample */
  SpecParts parts;
  uint32_t items;
  uint32_t items_per_block;
  uint32_t rounds;
  uint32_t prefetch_bytes; /* what a frame adds to the one before; 0 fetches nothing ahead */
  uint32_t
      first_direct_item; /* sets that start in this range read by `load`; others are buffered */
  uint32_t direct_items;
  const float *window;
  const float *middle_twiddles;
  const float *last_twiddles;
  const float *split_twiddles;
  SpecBins bins;
  const SpecMelQuads *mel_bands; /* NULL without mel */
  const float *mel_weights;
  uint32_t values; /* floats an item */
  bool maximum;
  bool is_plain_power; /* every bin's power goes from registers straight to the output */
  SpecLogArgs log;
  float *output;
} SpecFusedArgs;

/* How a step kernel's threads cover `rows` x `columns`: 2^rank_bits threads share each tile of a
 * row, taking up to SPEC_TILE_DEPTH columns each. */
#define SPEC_TILE_DEPTH 8
typedef struct {
  uint32_t rows;
  uint32_t columns;
  uint32_t rank_bits;
  uint32_t tiles;
} SpecTiling;

typedef struct {
  SpecTiling tiling;
  SpecSource source;
  const float *window;    /* fft_size long */
  bool packed;            /* two samples a point; else one, with a zero imaginary part */
  uint32_t sums_per_item; /* 0 without remove-dc */
  float *sums;
  float *output;
} SpecGatherArgs;

typedef struct {
  uint32_t first_bin; /* counted from the first kept bin */
  uint32_t count;
  uint32_t first_weight;
} SpecMelSpan;

/* The steps after cuFFT, or after a fused kernel: rows of `input` in, rows of `output` out. */
typedef struct {
  SpecTiling tiling;
  const float *input;
  uint32_t input_width; /* floats */
  const float *table;   /* split twiddles, mel weights or the DCT */
  SpecLogArgs log;
  float *output;
  union {
    struct {
      SpecBins bins;
      bool packed;
    } spectrum;
    const SpecMelSpan *mel_bands;
    struct {
      SpecParts from;
      SpecParts to;
      uint32_t channels;
      bool maximum;
    } average;
  };
} SpecStepArgs;
