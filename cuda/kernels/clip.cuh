/* The kernels that make clips: one of the first two measures them, and the last writes their
 * tensors.
 *
 * A set's workspace has a place for each node of level 0: as [clip][node] for the maximum, and as
 * [clip][node][column] for bands, where a column is one value of a frame. A later node takes over
 * the place of its first child. So with 5,000 frames, level 0 of a band fills places 0 to 78, level
 * 1 adds 0 to 63 into 0 and 64 to 78 into 64, and level 2 adds 0 and 64 into 0. The order of the
 * sums depends on nothing but the clip's own frames. */
#pragma once

#include "cuda/kernels/clip-args.h"
#include "cuda/kernels/values.cuh"
#include "engine/plan/half.h"

/* A thread has so many loads on their way at once. */
constexpr uint32_t CLIP_LOADS = 8;

SPEC_DEVICE float
load_value (const float *address)
{
  return load_input<float> (address);
}

SPEC_DEVICE float
load_value (const SpecHalf *address)
{
  return spec_half_to_float (load_input<SpecHalf> (address));
}

SPEC_DEVICE void
store_value (float *address, float x)
{
  store_output (address, x);
}

SPEC_DEVICE void
store_value (SpecHalf *address, float x)
{
  *address = spec_half_from_float (x);
}

template <class Value>
struct Clip {
  const Value *frames;
  uint32_t real_frames;
  bool has_wrong_length;
  uint64_t tensor; /* its number */
};

/* `number` counts the clips of all the set's signals. */
template <class Value>
SPEC_DEVICE Clip<Value>
find_clip (const SpecClipSet &set, uint32_t columns, uint32_t number)
{
  const Item item = split_item (number, set.clips);
  const uint32_t signal = item.index, clip = item.channel;
  const int64_t frames = spec_clip_set_get_signal_frames (&set, signal);
  const uint32_t real_frames = spec_clip_set_count_real_frames (&set, frames, clip);
  return {static_cast<const Value *> (set.frames) +
          spec_clip_set_find_frame (&set, signal, clip) * columns,
      real_frames, frames < 0, (uint64_t) (signal * set.signal_clips + clip)};
}

/* The children of a node, as places from the clip's first. On level 0 they are values or frames. */
struct Children {
  uint32_t first, count, stride;
  uint32_t place; /* the node's own */
};

SPEC_DEVICE Children
find_children (uint32_t leaves, uint32_t bits, uint32_t level, uint32_t node)
{
  const uint32_t below =
      leaves == 0 || level == 0 ? leaves : spec_count_nodes (leaves, bits, level - 1);
  const uint32_t first = node << bits, stride = level ? 1U << bits * (level - 1) : 1;
  return {first * stride, first < below ? smaller (below - first, 1U << bits) : 0, stride,
      node << bits * level};
}

/* Takes every SPEC_MAXIMUM_TEAM-th child, from number `rank` on. */
template <class Load>
SPEC_DEVICE float
find_own_maximum (uint32_t count, uint32_t rank, Load load)
{
  float maximum = -INFINITY;
  SPEC_NO_UNROLL
  for (uint32_t first = rank; first < count; first += CLIP_LOADS * SPEC_MAXIMUM_TEAM) {
    float x[CLIP_LOADS];
    SPEC_UNROLL
    for (uint32_t i = 0; i < CLIP_LOADS; i++)
      x[i] = load (smaller (first + i * SPEC_MAXIMUM_TEAM, count - 1));
    SPEC_UNROLL
    for (uint32_t i = 0; i < CLIP_LOADS; i++)
      maximum = spec_clip_raise_maximum (maximum, x[i]);
  }
  return maximum;
}

template <class Value>
SPEC_DEVICE void
find_maxima_of (const SpecClipArgs &args, const SpecClipSet &set, uint32_t block, float *shared)
{
  constexpr uint32_t THREADS = SPEC_STAGE_THREADS, TEAM = SPEC_MAXIMUM_TEAM,
                     BITS = SPEC_MAXIMUM_BITS;
  const uint32_t columns = args.recipe.channels * args.recipe.width, values = set.length * columns;
  PerThread<float *, THREADS> result;
  phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
    const Item node = split_item (
        block * (THREADS / TEAM) + thread / TEAM, spec_count_nodes (values, BITS, args.level));
    result[thread] = nullptr;
    if (node.index >= set.signals * set.clips)
      return;
    const Clip<Value> clip = find_clip<Value> (set, columns, node.index);
    const Children own = find_children (clip.real_frames * columns, BITS, args.level, node.channel);
    float *places =
        static_cast<float *> (set.workspace) + node.index * spec_count_nodes (values, BITS, 0);
    result[thread] = places + own.place;
    shared[thread] = args.level == 0
        ? find_own_maximum (own.count, thread % TEAM,
              [&] (uint32_t i) { return load_value (clip.frames + own.first + i); })
        : find_own_maximum (own.count, thread % TEAM,
              [&] (uint32_t i) { return places[own.first + i * own.stride]; });
  });
  on_each_thread (THREADS, [&] (unsigned thread) {
    if (thread % TEAM != 0 || !result[thread])
      return;
    float maximum = -INFINITY;
    SPEC_UNROLL
    for (uint32_t i = 0; i < TEAM; i++)
      maximum = fmaxf (maximum, shared[thread / TEAM * TEAM + i]);
    *result[thread] = maximum;
  });
}

SPEC_DEVICE void
find_maxima (const SpecClipArgs &args, const SpecClipSet &set, uint32_t block, float *shared)
{
  if (args.recipe.halves)
    find_maxima_of<SpecHalf> (args, set, block, shared);
  else
    find_maxima_of<float> (args, set, block, shared);
}

/* Adds up to CLIP_LOADS values of a band, whose first value is `origin`. Their distances from their
 * own mean are small enough to be summed in float32, which leaves little work in float64. */
template <class Value>
SPEC_DEVICE void
add_to_band (
    const Value *values, uint32_t stride, uint32_t count, double origin, SpecBandSums &sums)
{
  float x[CLIP_LOADS], mean = 0, sum = 0, squares = 0;
  const float share = fast_divide (1, (float) count);
  SPEC_UNROLL
  for (uint32_t i = 0; i < CLIP_LOADS; i++)
    x[i] = i < count ? load_value (values + i * stride) : 0;
  SPEC_UNROLL
  for (uint32_t i = 0; i < CLIP_LOADS; i++)
    mean += x[i] * share;
  SPEC_UNROLL
  for (uint32_t i = 0; i < CLIP_LOADS; i++) {
    x[i] = i < count ? x[i] - mean : 0;
    sum += x[i];
    squares += x[i] * x[i];
  }

  double wide_squares = squares;
  branch_if (squares == INFINITY, [&] {
    wide_squares = 0;
    SPEC_UNROLL
    for (uint32_t i = 0; i < CLIP_LOADS; i++)
      wide_squares += (double) x[i] * x[i];
  });
  const double offset = mean - origin, distances = sum + offset * count;
  sums.sum += distances;
  sums.squares += wide_squares + offset * (distances + sum);
}

template <class Value>
SPEC_DEVICE void
measure_band (const SpecClipArgs &args, const SpecClipSet &set, uint32_t thread)
{
  constexpr uint32_t BITS = SPEC_BAND_BITS;
  const uint32_t columns = args.recipe.channels * args.recipe.width;
  const Item band = split_item (thread, columns);
  const Item node = split_item (band.index, spec_count_nodes (set.length, BITS, args.level));
  if (node.index >= set.signals * set.clips)
    return;
  const Clip<Value> clip = find_clip<Value> (set, columns, node.index);
  const Children own = find_children (clip.real_frames, BITS, args.level, node.channel);
  if (own.count == 0)
    return;

  SpecBandNode *places = static_cast<SpecBandNode *> (set.workspace) +
      (node.index * spec_count_nodes (set.length, BITS, 0) * columns + band.channel);
  const Value *values = clip.frames + band.channel;
  const double origin = load_value (values);
  SpecBandSums sums = {};
  if (args.level == 0) {
    SPEC_NO_UNROLL
    for (uint32_t i = 0; i < own.count; i += CLIP_LOADS)
      add_to_band (values + (own.first + i) * columns, columns, smaller (own.count - i, CLIP_LOADS),
          origin, sums);
  } else {
    SPEC_UNROLL_BY (8)
    for (uint32_t i = 0; i < own.count; i++) {
      const SpecBandSums child = places[(own.first + i * own.stride) * columns].sums;
      sums.sum += child.sum;
      sums.squares += child.squares;
    }
  }

  if (!args.is_last_level) {
    places[own.place * columns].sums = sums;
    return;
  }
  const double offset = sums.sum / clip.real_frames, squares = sums.squares - offset * sums.sum;
  places->scale =
      spec_measured_band_scale (origin + offset, squares < 0 ? 0 : squares, clip.real_frames);
}

SPEC_DEVICE void
measure_bands (const SpecClipArgs &args, const SpecClipSet &set, uint32_t block, float *)
{
  on_each_thread (SPEC_STAGE_THREADS, [&] (unsigned thread) SPEC_INLINED {
    if (args.recipe.halves)
      measure_band<SpecHalf> (args, set, block * SPEC_STAGE_THREADS + thread);
    else
      measure_band<float> (args, set, block * SPEC_STAGE_THREADS + thread);
  });
}

/* The rows of all a set's tensors are counted in one run, so a tile may hold many short clips. A
 * thread has one column of 16 rows in its registers: thread 37 has column 5 of rows 16 to 31. A
 * warp therefore reads, and with frames first also writes, along a row. With bins first, the values
 * go through shared memory, and a warp writes along a column. */
template <class Value>
struct ClipWriter {
  static constexpr uint32_t THREADS = SPEC_STAGE_THREADS;
  static constexpr uint32_t ROWS = SPEC_CLIP_TILE_ROWS, COLUMNS = SPEC_CLIP_TILE_COLUMNS;
  static constexpr uint32_t OWN = ROWS * COLUMNS / THREADS;

  struct Values {
    float at[OWN];
  };

  const SpecClipRecipe &recipe;
  const SpecClipSet &set;
  SpecClipTile &tile;
  uint32_t rows; /* of this tile */

  SPEC_DEVICE void describe_row (uint32_t row, uint32_t place) const
  {
    const uint32_t columns = recipe.channels * recipe.width;
    const Item plane = split_item (row, set.length);
    const Item owner = split_item (plane.index, recipe.channels);
    const uint32_t frame = plane.channel, first_column = owner.channel * recipe.width;
    const Clip<Value> clip = find_clip<Value> (set, columns, owner.index);
    tile.outputs[place] =
        (clip.tensor * recipe.channels + owner.channel) * (set.length * recipe.output_width) +
        frame * (recipe.frames_first ? recipe.output_width : 1 + recipe.is_complex);

    SpecClipRow described = {nullptr, 0, -INFINITY};
    if (recipe.how.range > 0) {
      const uint32_t nodes = spec_count_nodes (set.length * columns, SPEC_MAXIMUM_BITS, 0);
      described.level = spec_clip_floor (recipe.how,
          load_input<float> (static_cast<const float *> (set.workspace) + owner.index * nodes),
          clip.real_frames < set.length);
    }
    if (recipe.how.measures_bands)
      described.scales =
          owner.index * spec_count_nodes (set.length, SPEC_BAND_BITS, 0) * columns + first_column;
    if (frame < clip.real_frames)
      described.input = clip.frames + (frame * columns + first_column);
    else if (clip.real_frames > 0)
      described.level = spec_clip_normalize_padding (recipe.how, described.level);
    else
      described.level = clip.has_wrong_length ? NAN : 0;
    tile.rows[place] = described;
  }

  /* Columns past the last repeat it. */
  SPEC_DEVICE void normalize (uint32_t first_column, unsigned thread, Values &x) const
  {
    const uint32_t column = smaller (first_column + thread % COLUMNS, recipe.width - 1);
    const SpecClipRow *own = tile.rows + thread / COLUMNS * OWN;
    SPEC_UNROLL
    for (uint32_t i = 0; i < OWN; i++)
      x.at[i] = own[i].input ? load_value (static_cast<const Value *> (own[i].input) + column) : 0;

    if (!recipe.how.standardizes_bands) {
      SPEC_UNROLL
      for (uint32_t i = 0; i < OWN; i++)
        x.at[i] = own[i].input ? spec_clip_normalize (recipe.how.common, own[i].level, x.at[i])
                               : own[i].level;
      return;
    }
    const void *scales = recipe.given_scales ? recipe.given_scales : set.workspace;
    SpecBandScale band = {};
    uint32_t loaded = UINT32_MAX;
    SPEC_UNROLL
    for (uint32_t i = 0; i < OWN; i++) {
      if (own[i].input && own[i].scales != loaded) {
        loaded = own[i].scales;
        band = bit_cast<SpecBandScale> (
            load_table (static_cast<const float *> (scales), loaded + column));
      }
      x.at[i] = own[i].input ? spec_clip_normalize (band, -INFINITY, x.at[i]) : own[i].level;
    }
  }

  SPEC_DEVICE Quad *find_own_quads (uint32_t column, unsigned thread) const
  {
    return reinterpret_cast<Quad *> (tile.values[column] + thread / COLUMNS * OWN);
  }

  SPEC_DEVICE void share (const Values &x, unsigned thread) const
  {
    Quad *quads = find_own_quads (thread % COLUMNS, thread);
    SPEC_UNROLL
    for (uint32_t i = 0; i < OWN; i += 4)
      quads[i / 4] = {{x.at[i], x.at[i + 1]}, {x.at[i + 2], x.at[i + 3]}};
  }

  /* Adds the DCT's terms for the bands that are in shared memory. */
  SPEC_DEVICE void multiply (
      uint32_t first_band, uint32_t first_column, unsigned thread, Values &sums) const
  {
    const float *weights = static_cast<const float *> (recipe.dct) +
        (first_band * recipe.output_width +
            smaller (first_column + thread % COLUMNS, recipe.output_width - 1));
    SPEC_UNROLL_BY (4)
    for (uint32_t band = 0; band < smaller (recipe.width - first_band, COLUMNS); band++) {
      const float weight = load_input<float> (weights + band * recipe.output_width);
      const Quad *quads = find_own_quads (band, thread);
      SPEC_UNROLL
      for (uint32_t i = 0; i < OWN; i++)
        sums.at[i] = fmaf (element_of (quads[i / 4], (int) i % 4), weight, sums.at[i]);
    }
  }

  SPEC_DEVICE void write_rows (uint32_t first_column, unsigned thread, const Values &x) const
  {
    const uint32_t column = first_column + thread % COLUMNS, first = thread / COLUMNS * OWN;
    if (column >= recipe.output_width)
      return;
    Value *output = static_cast<Value *> (set.tensors) + column;
    SPEC_UNROLL
    for (uint32_t i = 0; i < OWN; i++)
      if (first + i < rows)
        store_value (output + tile.outputs[first + i], x.at[i]);
  }

  /* A thread takes the even or the odd columns of a row. The two numbers of a complex bin lie side
   * by side, so there the two threads are neighbours. */
  SPEC_DEVICE void write_columns (uint32_t first_column, unsigned thread) const
  {
    const uint32_t row = recipe.is_complex ? thread / 2 : thread % ROWS;
    const uint32_t odd = recipe.is_complex ? thread % 2 : thread / ROWS;
    if (row >= rows)
      return;
    Value *output = static_cast<Value *> (set.tensors) + tile.outputs[row] +
        (first_column * set.length + (recipe.is_complex ? odd : odd * set.length));
    SPEC_UNROLL
    for (uint32_t i = 0; i < COLUMNS; i += 2)
      if (first_column + odd + i < recipe.output_width)
        store_value (output + i * set.length, tile.values[odd + i][row]);
  }

  static SPEC_DEVICE void run (
      const SpecClipRecipe &recipe, const SpecClipSet &set, uint32_t block, float *shared)
  {
    const Item place = split_item (block, (recipe.output_width + COLUMNS - 1) / COLUMNS);
    const uint32_t first_row = place.index * ROWS, first_column = place.channel * COLUMNS;
    const uint32_t all_rows = set.signals * set.clips * recipe.channels * set.length;
    if (first_row >= all_rows)
      return;
    const ClipWriter self = {recipe, set, *reinterpret_cast<SpecClipTile *> (shared),
        smaller (all_rows - first_row, ROWS)};
    phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
      if (thread < ROWS)
        self.describe_row (first_row + smaller (thread, self.rows - 1), thread);
    });

    PerThread<Values, THREADS> values = {};
    if (!recipe.dct)
      on_each_thread (THREADS, [&] (unsigned thread) SPEC_INLINED {
        self.normalize (first_column, thread, values[thread]);
      });
    SPEC_NO_UNROLL
    for (uint32_t band = 0; recipe.dct && band < recipe.width; band += COLUMNS) {
      phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
        Values bands;
        self.normalize (band, thread, bands);
        self.share (bands, thread);
      });
      phase<THREADS> ([&] (unsigned thread) SPEC_INLINED {
        self.multiply (band, first_column, thread, values[thread]);
      });
    }

    if (recipe.frames_first) {
      on_each_thread (THREADS, [&] (unsigned thread) SPEC_INLINED {
        self.write_rows (first_column, thread, values[thread]);
      });
      return;
    }
    phase<THREADS> ([&] (unsigned thread) { self.share (values[thread], thread); });
    on_each_thread (
        THREADS, [&] (unsigned thread) SPEC_INLINED { self.write_columns (first_column, thread); });
  }
};

SPEC_DEVICE void
write_clips (const SpecClipArgs &args, const SpecClipSet &set, uint32_t block, float *shared)
{
  if (args.recipe.halves)
    ClipWriter<SpecHalf>::run (args.recipe, set, block, shared);
  else
    ClipWriter<float>::run (args.recipe, set, block, shared);
}
