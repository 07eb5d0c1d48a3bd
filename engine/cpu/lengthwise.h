/* The transform of one real frame, with the lanes running along it. A tile of long frames outgrows
 * the first-level cache, and one frame does not.
 *
 * The frame's points are cut into 16 strips of equal length. The first pass has a radix of 16, and
 * each of its butterflies takes one point from every strip. So a vector does several neighbouring
 * butterflies, on the samples as they lie. A transposition then turns each butterfly's results into
 * a "rung" of 16 points. The other passes work on whole rungs, and their twiddles differ from lane
 * to lane. With 512 points, in strips of 32:
 *
 *   butterfly j takes the points j, j + 32, ... j + 480, and gives rung j;
 *   passes of radix 4 and 8 run over the 32 rungs;
 *   the bins 16 m to 16 m + 15 end up in rung positions[m].
 *
 * The way back takes the same steps in reverse. A narrow kernel takes a rung in several vectors,
 * with the same arithmetic. */
#pragma once

#include "engine/cpu/fft.h"
#include "engine/cpu/tile.h"

#define RUNG_VECTORS (SPEC_STRIPS / SPEC_LANES)
#define VECTOR_POINTS (SPEC_LANES / 2)

typedef struct {
  Vec re[RUNG_VECTORS];
  Vec im[RUNG_VECTORS];
} Rung;

SPEC_FLAT Complex
read_rung (const Rung *rung, gsize part)
{
  return (Complex){vec_hold (rung->re[part]), vec_hold (rung->im[part])};
}

SPEC_FLAT void
write_rung (Rung *rung, gsize part, Complex points)
{
  rung->re[part] = points.re;
  rung->im[part] = points.im;
}

SPEC_FLAT Complex
complex_multiply_lanes (Complex a, Complex b)
{
  return (Complex){vec_fma (a.re, b.re, -(a.im * b.im)), vec_fma (a.im, b.re, a.re * b.im)};
}

/* The cache lines of each range that a step of the transform asks for. There are just enough to get
 * through the ranges with the tile, since a burst of requests would stall. */
typedef struct {
  SpecCpuPrefetch ranges;
  gsize input_lines;
  gsize output_lines;
} Fetches;

#define MOST_FETCHED_LINES 6

SPEC_FLAT gsize
count_step_lines (SpecByteRange range, gsize steps)
{
  return MIN (spec_divide_up (range.end - range.next, steps * SPEC_CACHE_LINE), MOST_FETCHED_LINES);
}

SPEC_FLAT void
take_step (Fetches *fetches, gboolean goes_back)
{
  prefetch_lines (&fetches->ranges.input, fetches->input_lines);
  if (!goes_back)
    prefetch_lines (&fetches->ranges.output, fetches->output_lines);
}

SPEC_FLAT Fetches
plan_fetches (const SpecFft *fft, guint frames, SpecCpuPrefetch ranges)
{
  gsize steps = fft->size / 2;
  for (guint s = 0; s < fft->pass_count; s++)
    steps += fft->size / fft->passes[s].radix;
  steps *= frames;
  return (Fetches){
      ranges, count_step_lines (ranges.input, steps), count_step_lines (ranges.output, steps)};
}

/* The pass over the strips. Here real and imaginary parts take turns in a vector. */

SPEC_FLAT Vec
vec_alternate (float x)
{
  Vec v;
  for (guint lane = 0; lane < SPEC_LANES; lane++)
    v[lane] = lane % 2 ? -x : x;
  return v;
}

/* As join_halves (). A `direction` of -1 gives the inverse transform. */
SPEC_FLAT void
join_pairs (Vec *even, Vec *odd, guint sixteenths, float direction)
{
  static const float cosines[] = {1, 0.92387953251F, 0.70710678119F, 0.38268343237F};
  static const float tangents[] = {0, 0.41421356237F, 1, 2.41421356237F};
  const Vec first = *even;
  if (sixteenths == 0) {
    *even = first + *odd;
    *odd = first - *odd;
    return;
  }
  Vec turned = vec_swap_neighbours (*odd), scale = vec_alternate (direction);
  if (sixteenths < 4) {
    turned = vec_fma (turned, vec_alternate (direction * tangents[sixteenths]), *odd);
    scale = vec_splat (cosines[sixteenths]);
  } else if (sixteenths > 4) {
    turned = vec_fma (turned, vec_alternate (direction * tangents[8 - sixteenths]), -*odd);
    scale = vec_splat (cosines[8 - sixteenths]);
  }
  *even = vec_fma (turned, scale, first);
  *odd = vec_fma (-turned, scale, first);
}

SPEC_FLAT gsize
reverse_four_bits (gsize n)
{
  return (n & 1) << 3 | (n & 2) << 1 | (n & 4) >> 1 | n >> 3;
}

/* Joins the transforms of `size` items each that lie side by side from `x` to before `end`. */
SPEC_FLAT void
join_neighbours (Vec *x, gsize count, gsize size, float direction)
{
  SPEC_UNROLL
  for (gsize i = 0; i < count / 2; i++) {
    Vec *even = x + i / size * 2 * size + i % size;
    join_pairs (even, even + size, i % size * 8 / size, direction);
  }
}

SPEC_FLAT void
run_first_butterflies (const SpecTransform *transform, const float *samples, Rung *rungs)
{
  const gsize length = transform->fft.size;
  const float *window = transform->window;
  for (gsize next = 0; next < length; next += VECTOR_POINTS) {
    const gsize first = MIN (next, length - VECTOR_POINTS);
    Vec x[SPEC_STRIPS];
    SPEC_UNROLL
    for (gsize half = 0; half < SPEC_STRIPS; half += 8) {
      SPEC_UNROLL
      for (gsize i = half; i < half + 8; i += 2) {
        const gsize low = 2 * (reverse_four_bits (i) * length + first), high = low + 16 * length;
        const Vec a = vec_load (samples + low) * vec_load (window + low);
        const Vec b = vec_hold (vec_load (samples + high)),
                  weights = vec_hold (vec_load (window + high));
        x[i] = vec_fma (b, weights, a);
        x[i + 1] = vec_fma (-b, weights, a);
      }
      join_neighbours (x + half, 8, 2, 1);
      join_neighbours (x + half, 8, 4, 1);
    }
    join_neighbours (x, SPEC_STRIPS, 8, 1);

    SPEC_UNROLL
    for (gsize part = 0; part < RUNG_VECTORS; part++) {
      Vec *block = x + part * SPEC_LANES;
      vec_transpose (block);
      SPEC_UNROLL
      for (gsize j = 0; j < VECTOR_POINTS; j++)
        write_rung (&rungs[first + j], part, (Complex){block[2 * j], block[2 * j + 1]});
    }
  }
}

/* If it `adds`, the samples are weighed with the window and added to what is there. */
SPEC_FLAT void
run_last_butterflies (const SpecTransform *transform, const Rung *rungs, gboolean adds,
    const float *window, float *samples)
{
  const gsize length = transform->fft.size;
  for (gsize next = 0; next < length; next += VECTOR_POINTS) {
    const gsize first = MIN (next, length - VECTOR_POINTS);
    Vec x[SPEC_STRIPS];
    SPEC_UNROLL
    for (gsize part = 0; part < RUNG_VECTORS; part++) {
      Vec block[SPEC_LANES];
      SPEC_UNROLL
      for (gsize j = 0; j < VECTOR_POINTS; j++) {
        block[2 * j] = vec_hold (rungs[first + j].im[part]);
        block[2 * j + 1] = vec_hold (rungs[first + j].re[part]);
      }
      vec_transpose (block);
      SPEC_UNROLL
      for (gsize i = 0; i < SPEC_LANES; i++)
        x[reverse_four_bits (part * SPEC_LANES + i)] = block[i];
    }
    join_neighbours (x, SPEC_STRIPS, 1, -1);
    join_neighbours (x, SPEC_STRIPS, 2, -1);
    join_neighbours (x, SPEC_STRIPS, 4, -1);
    join_neighbours (x, SPEC_STRIPS, 8, -1);

    SPEC_UNROLL
    for (gsize strip = 0; strip < SPEC_STRIPS; strip++) {
      const gsize at = 2 * (strip * length + first);
      vec_store (samples + at,
          adds ? vec_fma (x[strip], vec_load (window + at), vec_load (samples + at)) : x[strip]);
    }
  }
}

/* The passes over the rungs. All the butterflies of a block have the same twiddles. Those come
 * before the butterfly on the way out, and after it on the way back. */

SPEC_FLAT void
run_rung_blocks (const SpecFftPass *pass, Rung *rungs, gsize first, gsize end, gsize radix,
    gboolean goes_back, Fetches *fetches)
{
  const gsize stride = pass->stride;
  const Rung *twiddles = (const Rung *) pass->twiddles + first / (radix * stride) * (radix - 1);
  for (Rung *block = rungs + first; block < rungs + end;
       block += radix * stride, twiddles += radix - 1) {
    for (Rung *own = block; own < block + stride; own++) {
      take_step (fetches, goes_back);
      SPEC_UNROLL
      for (gsize part = 0; part < RUNG_VECTORS; part++) {
        Complex x[8];
        SPEC_UNROLL
        for (gsize q = 0; q < radix; q++) {
          x[q] = read_rung (own + q * stride, part);
          if (q > 0 && !goes_back)
            x[q] = complex_multiply_lanes (x[q], read_rung (twiddles + q - 1, part));
        }
        butterfly (x, radix, pass->roots);
        SPEC_UNROLL
        for (gsize q = 0; q < radix; q++) {
          if (q > 0 && goes_back)
            x[q] = complex_multiply_lanes (x[q], read_rung (twiddles + q - 1, part));
          write_rung (own + q * stride, part, x[q]);
        }
      }
    }
  }
}

SPEC_FLAT void
run_rung_pass (const SpecFftPass *pass, Rung *rungs, gsize first, gsize end, gboolean goes_back,
    Fetches *fetches)
{
  switch (pass->radix) {
    case 2:
      run_rung_blocks (pass, rungs, first, end, 2, goes_back, fetches);
      break;
    case 3:
      run_rung_blocks (pass, rungs, first, end, 3, goes_back, fetches);
      break;
    case 4:
      run_rung_blocks (pass, rungs, first, end, 4, goes_back, fetches);
      break;
    case 5:
      run_rung_blocks (pass, rungs, first, end, 5, goes_back, fetches);
      break;
    case 7:
      run_rung_blocks (pass, rungs, first, end, 7, goes_back, fetches);
      break;
    default:
      run_rung_blocks (pass, rungs, first, end, 8, goes_back, fetches);
  }
}

/* Depth first, as in run_fft (). */
#define CACHED_RUNGS ((gsize) 16 * 1024 / sizeof (Rung))

SPEC_FLAT void
run_rung_passes (const SpecFft *fft, Rung *rungs, gboolean goes_back, Fetches *fetches)
{
  gsize cached = fft->size;
  for (guint s = 0; cached > CACHED_RUNGS; s++)
    cached = fft->passes[s].stride;

  for (gsize start = 0; start < fft->size; start += cached) {
    for (guint s = 0; s < fft->pass_count; s++) {
      const SpecFftPass *pass = &fft->passes[goes_back ? fft->pass_count - 1 - s : s];
      const gsize span = MAX ((gsize) pass->radix * pass->stride, cached);
      const gsize edge = goes_back ? start + cached : start;
      const gsize first = goes_back ? edge - span : edge;
      if (span == cached || edge % span == 0)
        run_rung_pass (pass, rungs, first, first + span, goes_back, fetches);
    }
  }
}

/* From rungs to a row. */

SPEC_FLAT void
store_complex_bins (float *row, Vec re, Vec im)
{
  /* put_bin () tells why zero is added. */
  Vec low, high;
  vec_zip (with_one_nan (re + 0.0F), with_one_nan (im + 0.0F), &low, &high);
  vec_store (row, low);
  vec_store (row + SPEC_LANES, high);
}

/* with_one_nan (), for values that are not negative. No other NaN has lower bits. */
SPEC_FLAT Vec
level_with_one_nan (Vec v)
{
#if SPEC_LANES == 16
  return (Vec) _mm512_min_epu32 ((__m512i) v, (__m512i) vec_splat (NAN));
#elif SPEC_LANES == 8
  return (Vec) _mm256_min_epu32 ((__m256i) v, (__m256i) vec_splat (NAN));
#else
  return with_one_nan (v);
#endif
}

SPEC_FLAT Vec
find_levels (const SpecSpectrumStage *stage, SpecOutput output, Complex bins, gboolean has_edge)
{
  Vec levels = vec_fma (bins.re, bins.re, bins.im * bins.im);
  if (has_edge && stage->halves_edge_bins)
    levels *= vec_mirror (vec_splat (1), vec_splat (0.5F));
  if (output == SPEC_OUTPUT_MAGNITUDE)
    take_magnitudes (stage->floor, &levels, 1, &levels);
  return level_with_one_nan (levels);
}

/* Writes 16 bins from `k` on, and their mirrors, as unpack_bins () does. The mirrors' points are
 * the first of the rung `above`, and all but the first of the one `below`. */
SPEC_FLAT void
unpack_rung (const SpecSpectrumStage *stage, SpecOutput output, const Rung *own, const Rung *below,
    const Rung *above, const Rung *unpacker, float *low, float *high, gboolean has_edge)
{
  Complex upper = read_rung (above, 0);
  Complex even[RUNG_VECTORS], odd[RUNG_VECTORS];
  SPEC_UNROLL
  for (gsize part = 0; part < RUNG_VECTORS; part++) {
    const Complex point = read_rung (own, part), lower = read_rung (below, RUNG_VECTORS - 1 - part);
    const Complex mirror = {vec_mirror (lower.re, upper.re), -vec_mirror (lower.im, upper.im)};
    upper = lower;
    even[part] = complex_add (point, mirror);
    odd[part] = complex_times_minus_i (
        complex_multiply_lanes (complex_subtract (point, mirror), read_rung (unpacker, part)));
  }
  SPEC_UNROLL
  for (gsize part = 0; part < RUNG_VECTORS; part++) {
    const Complex rising = complex_add (even[part], odd[part]);
    const Complex falling = complex_conjugate (complex_subtract (even[part], odd[part]));
    const gsize ahead = part * SPEC_LANES, behind = ahead + SPEC_LANES - 1;
    if (output == SPEC_OUTPUT_COMPLEX) {
      store_complex_bins (high - 2 * behind, vec_reverse (falling.re), vec_reverse (falling.im));
      store_complex_bins (low + 2 * ahead, rising.re, rising.im);
    } else {
      vec_store (
          high - behind, vec_reverse (find_levels (stage, output, falling, has_edge && !part)));
      vec_store (low + ahead, find_levels (stage, output, rising, has_edge && !part));
    }
  }
}

/* It goes from both ends of the row, and the last rungs overlap in the middle. */
SPEC_FLAT void
unpack_row (const SpecTransform *transform, const Rung *rungs, float *row, SpecOutput output,
    Fetches *fetches)
{
  const SpecSpectrumStage stage = transform->plan->spectrum->spectrum;
  const gsize length = transform->fft.size;
  const gsize step = output == SPEC_OUTPUT_COMPLEX ? 2 * SPEC_STRIPS : SPEC_STRIPS;
  const guint32 *positions = transform->fft.positions;
  const Rung *unpacker = (const Rung *) transform->unpacker, *above = rungs + length - 1;
  unpack_rung (&stage, output, rungs, above, rungs, unpacker, row, row + length * step, TRUE);
  for (gsize m = 1; m <= length / 2; m++) {
    take_step (fetches, FALSE);
    const Rung *below = rungs + positions[length - 1 - m];
    unpack_rung (&stage, output, rungs + positions[m], below, above, unpacker + m, row + m * step,
        row + (length - m) * step, FALSE);
    above = below;
  }
}

static void
analyse_lengthwise (const SpecTransform *transform, const SpecTile *tile)
{
  const SpecPlan *plan = transform->plan;
  const SpecOutput output = plan->spectrum->spectrum.output;
  const gsize size = plan->settings.fft_size, window_size = plan->settings.window_size;
  const gsize bin_floats = output == SPEC_OUTPUT_COMPLEX ? 2 : 1;
  const gsize bins = plan->spectrum->output.bins;
  const gboolean keeps_all = bins > size / 2;
  Fetches fetches = plan_fetches (&transform->fft, tile->count, tile->prefetch);
  Rung *rungs = (Rung *) tile->work;
  float *spare = spec_transform_find_spare_row (transform, tile->work);

  for (guint i = 0; i < tile->count; i++) {
    const float *samples = tile->frames[0][i];
    if (window_size < size) {
      if (i == 0 || !keeps_all)
        memset (spare, 0, size * sizeof *spare);
      memcpy (spare + plan->window_offset, samples, window_size * sizeof *spare);
      samples = spare;
    }
    run_first_butterflies (transform, samples, rungs);
    run_rung_passes (&transform->fft, rungs, FALSE, &fetches);

    float *row = keeps_all ? tile->rows[i] : spare;
    if (output == SPEC_OUTPUT_COMPLEX)
      unpack_row (transform, rungs, row, SPEC_OUTPUT_COMPLEX, &fetches);
    else if (output == SPEC_OUTPUT_MAGNITUDE)
      unpack_row (transform, rungs, row, SPEC_OUTPUT_MAGNITUDE, &fetches);
    else
      unpack_row (transform, rungs, row, SPEC_OUTPUT_POWER, &fetches);
    if (!keeps_all)
      memcpy (tile->rows[i], spare + spec_plan_first_kept_bin (plan) * bin_floats,
          bins * bin_floats * sizeof *spare);
  }
}

/* From a row to rungs. */

SPEC_FLAT Complex
load_complex_bins (const float *row)
{
  Complex bins;
  vec_unzip (vec_hold (vec_load (row)), vec_hold (vec_load (row + SPEC_LANES)), &bins.re, &bins.im);
  return bins;
}

/* Undoes unpack_row (), as pack_bins () does for a tile. */
SPEC_FLAT void
pack_row (const SpecTransform *transform, const float *row, Rung *rungs, Fetches *fetches)
{
  const gsize count = transform->points, length = transform->fft.size;
  const guint32 *positions = transform->fft.positions;
  const Rung *unpacker = (const Rung *) transform->unpacker;
  Complex upper = {0};
  for (gsize m = 0; m <= length / 2; m++) {
    take_step (fetches, TRUE);
    SPEC_UNROLL
    for (gsize part = 0; part < RUNG_VECTORS; part++) {
      const gsize k = m * SPEC_STRIPS + part * SPEC_LANES;
      Complex bins = load_complex_bins (row + 2 * k);
      Complex mirror = load_complex_bins (row + 2 * (count - k - (SPEC_LANES - 1)));
      mirror = (Complex){vec_reverse (mirror.re), vec_reverse (mirror.im)};
      /* DC and the Nyquist bin are real. */
      if (k == 0)
        bins.im[0] = mirror.im[0] = 0;
      mirror = complex_conjugate (mirror);
      const Complex even = complex_add (bins, mirror);
      const Complex odd = complex_times_minus_i (complex_multiply_lanes (
          complex_subtract (bins, mirror), complex_conjugate (read_rung (unpacker + m, part))));
      const Complex falling = complex_swap (complex_conjugate (complex_add (even, odd)));
      if (k > 0)
        write_rung (rungs + positions[length - m - (part > 0)],
            (RUNG_VECTORS - part) % RUNG_VECTORS,
            (Complex){vec_mirror (upper.re, falling.re), vec_mirror (upper.im, falling.im)});
      write_rung (rungs + positions[m], part, complex_swap (complex_subtract (even, odd)));
      upper = falling;
    }
  }
}

static void
add_weighed (const float *samples, const float *window, gsize count, float *sums)
{
  gsize n = 0;
  for (; n + SPEC_LANES <= count; n += SPEC_LANES)
    vec_store (
        sums + n, vec_fma (vec_load (samples + n), vec_load (window + n), vec_load (sums + n)));
  for (; n < count; n++)
    sums[n] = vec_fma (vec_splat (samples[n]), vec_splat (window[n]), vec_splat (sums[n]))[0];
}

static void
invert_lengthwise (const SpecTransform *transform, const SpecInverseTile *tile)
{
  const SpecWindows windows = *tile->windows;
  Fetches fetches = plan_fetches (&transform->fft, tile->count, tile->prefetch);
  Rung *rungs = (Rung *) tile->work;
  float *spare = spec_transform_find_spare_row (transform, tile->work);

  for (gsize i = 0; i < tile->count; i++) {
    float *sums = tile->sums + i * windows.hop;
    pack_row (transform, tile->spectra + i * tile->pitch, rungs, &fetches);
    run_rung_passes (&transform->fft, rungs, TRUE, &fetches);

    /* A strip's last vector may overlap the one before it, and must not be added twice. */
    if (windows.window_size == windows.size && transform->fft.size % VECTOR_POINTS == 0) {
      run_last_butterflies (transform, rungs, TRUE, windows.window, sums);
    } else {
      run_last_butterflies (transform, rungs, FALSE, NULL, spare);
      add_weighed (spare + windows.window_offset, windows.window, windows.window_size, sums);
    }
  }
}
