/* The transform of one real frame, with the lanes running along it. A tile of long frames outgrows
 * the first-level cache, and one frame does not.
 *
 * The frame's points are cut into 8 strips of equal length. The first pass has a radix of 8, and
 * each of its butterflies takes one point from every strip. So a vector does several neighbouring
 * butterflies, on the samples as they lie. A transposition then lays each butterfly's results side
 * by side, as one half of a "rung" of 16 points. From there on, twiddles differ from lane to lane.
 * The second pass has a radix of 4, and works on halves of rungs. The others work on whole rungs.
 * With 512 points, and j below 16:
 *
 *   first pass    butterfly n takes the points n, n + 64, ... n + 448;
 *                 butterflies j and j + 16 give rung j, and j + 32 and j + 48 give rung j + 16
 *   second pass   joins the four halves of the rungs j and j + 16
 *   two more      of radix 4, over the first 16 rungs and over the last 16
 *
 * The bins 16 m to 16 m + 15 end up in rung positions[m]. The way back takes the same steps in
 * reverse. A narrow kernel takes a rung in several vectors, with the same arithmetic. */
#pragma once

#include "engine/cpu/fft.h"
#include "engine/cpu/tile.h"

#define RUNG_VECTORS (SPEC_RUNG_POINTS / SPEC_LANES)
#define STRIPS 8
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

/* The next tile's input. The second pass and the one that packs or unpacks ask for some of its
 * cache lines at each step: just enough to get through them, since a burst of requests would stall.
 */
typedef struct {
  SpecByteRange range;
  gsize lines;
} Fetch;

#define MOST_FETCHED_LINES 4

SPEC_FLAT Fetch
plan_fetch (const SpecFft *fft, gsize frames, SpecByteRange range)
{
  const gsize lines = spec_divide_up (range.end - range.next, frames * fft->size * SPEC_CACHE_LINE);
  return (Fetch){range, MIN (lines, MOST_FETCHED_LINES)};
}

/* The first pass. Here real and imaginary parts take turns in a vector. */

SPEC_FLAT Vec
vec_alternate (float x)
{
  Vec v;
  for (guint lane = 0; lane < SPEC_LANES; lane++)
    v[lane] = lane % 2 ? -x : x;
  return v;
}

/* As join_halves (), for 0 to 3 eighths of a turn. A `direction` of -1 gives the inverse. */
SPEC_FLAT void
join_pairs (Vec *even, Vec *odd, guint eighths, float direction)
{
  const Vec first = *even;
  if (eighths == 0) {
    *even = first + *odd;
    *odd = first - *odd;
    return;
  }
  Vec turned = vec_swap_neighbours (*odd), scale = vec_alternate (direction);
  if (eighths != 2) {
    turned = vec_fma (turned, scale, eighths == 1 ? *odd : -*odd);
    scale = vec_splat ((float) G_SQRT2 / 2);
  }
  *even = vec_fma (turned, scale, first);
  *odd = vec_fma (-turned, scale, first);
}

/* Joins the transforms of `size` points each, which lie side by side in `x`, in twos. */
SPEC_FLAT void
join_neighbours (Vec x[STRIPS], gsize size, float direction)
{
  SPEC_UNROLL
  for (gsize i = 0; i < STRIPS / 2; i++) {
    Vec *even = x + i / size * 2 * size + i % size;
    join_pairs (even, even + size, i % size * 4 / size, direction);
  }
}

/* Those joins take their points in this order. */
SPEC_FLAT gsize
reverse_three_bits (gsize n)
{
  return (n & 1) << 2 | (n & 2) | n >> 2;
}

/* The halves of a rung that a transposition fills at once, and the vectors that they take. */
#define TURNED_HALVES MAX (SPEC_LANES / STRIPS, 1)
#define TURNED_PARTS (TURNED_HALVES * STRIPS / SPEC_LANES)

/* Runs the butterflies of a vector's points. `pitch` floats lie between two strips. */
SPEC_FLAT void
transform_strips (const float *samples, const float *window, gsize pitch, Vec x[STRIPS])
{
  SPEC_UNROLL
  for (gsize i = 0; i < STRIPS; i += 2) {
    const gsize low = reverse_three_bits (i) * pitch, high = low + STRIPS / 2 * pitch;
    const Vec weighed = vec_load (samples + low) * vec_load (window + low);
    const Vec others = vec_hold (vec_load (samples + high));
    const Vec weights = vec_hold (vec_load (window + high));
    x[i] = vec_fma (others, weights, weighed);
    x[i + 1] = vec_fma (-others, weights, weighed);
  }
  join_neighbours (x, 2, 1);
  join_neighbours (x, 4, 1);
}

/* Fills one half of the rungs from `own` on, or with the widest vectors both halves. */
SPEC_FLAT void
fill_rungs (const float *samples, const float *window, gsize length, Rung *own, gsize first_part)
{
  Vec x[TURNED_HALVES * STRIPS];
  SPEC_UNROLL
  for (gsize half = 0; half < TURNED_HALVES; half++)
    transform_strips (
        samples + 2 * half * length, window + 2 * half * length, 8 * length, x + half * STRIPS);

  SPEC_UNROLL
  for (gsize part = 0; part < TURNED_PARTS; part++) {
    Vec *block = x + part * SPEC_LANES;
    vec_transpose (block);
    SPEC_UNROLL
    for (gsize j = 0; j < VECTOR_POINTS; j++)
      write_rung (own + j, first_part + part, (Complex){block[2 * j], block[2 * j + 1]});
  }
}

/* Each quarter of a strip goes to one half of the first or the last rungs. Where the vectors do not
 * divide a quarter, its last one overlaps the one before. Inlined, this runs out of registers. */
__attribute__ ((noinline)) static void
run_first_pass (const SpecTransform *transform, const float *samples, Rung *rungs)
{
  const gsize length = transform->fft.size / 2;
  const float *window = transform->window;
  for (gsize quarter = 0; quarter < 4; quarter += TURNED_HALVES) {
    const float *own_samples = samples + 2 * quarter * length,
                *own_window = window + 2 * quarter * length;
    Rung *own = rungs + quarter / 2 * length;
    const Rung *last = own + length - VECTOR_POINTS;
    for (;;) {
      fill_rungs (own_samples, own_window, length, own, quarter % 2 * TURNED_PARTS);
      if (own == last)
        break;
      const gsize step = MIN (last - own, VECTOR_POINTS);
      own += step;
      own_samples += 2 * step;
      own_window += 2 * step;
    }
  }
}

/* The way back. If it `adds`, the samples are weighed with the window and added to what is there.
 */
SPEC_FLAT void
undo_first_pass (const SpecTransform *transform, const Rung *rungs, gboolean adds,
    const float *window, float *samples)
{
  const gsize length = transform->fft.size / 2;
  for (gsize quarter = 0; quarter < 4; quarter += TURNED_HALVES) {
    for (gsize next = 0; next < length; next += VECTOR_POINTS) {
      const gsize first = MIN (next, length - VECTOR_POINTS);
      const Rung *own = rungs + quarter / 2 * length + first;
      Vec turned[TURNED_HALVES * STRIPS];
      SPEC_UNROLL
      for (gsize part = 0; part < TURNED_PARTS; part++) {
        Vec *block = turned + part * SPEC_LANES;
        SPEC_UNROLL
        for (gsize j = 0; j < VECTOR_POINTS; j++) {
          const Complex points = read_rung (own + j, quarter % 2 * TURNED_PARTS + part);
          block[2 * j] = points.im;
          block[2 * j + 1] = points.re;
        }
        vec_transpose (block);
      }

      SPEC_UNROLL
      for (gsize half = 0; half < TURNED_HALVES; half++) {
        Vec x[STRIPS];
        SPEC_UNROLL
        for (gsize i = 0; i < STRIPS; i++)
          x[i] = turned[half * STRIPS + reverse_three_bits (i)];
        join_neighbours (x, 1, -1);
        join_neighbours (x, 2, -1);
        join_neighbours (x, 4, -1);
        SPEC_UNROLL
        for (gsize strip = 0; strip < STRIPS; strip++) {
          const gsize at = 2 * ((4 * strip + quarter + half) * length + first);
          vec_store (samples + at,
              adds ? vec_fma (x[strip], vec_load (window + at), vec_load (samples + at))
                   : x[strip]);
        }
      }
    }
  }
}

/* The second pass. Twiddles come before a butterfly on the way out, and after it on the way back.
 * The first half has none: a product with 1 would turn an infinity into NaN. */

#if SPEC_LANES == SPEC_RUNG_POINTS
#define VEC_LOW_HALVES(a, b) _mm512_shuffle_f32x4 (a, b, 0x44)
#define VEC_HIGH_HALVES(a, b) _mm512_shuffle_f32x4 (a, b, 0xee)
#define VEC_LOW_THEN_HIGH(a, b) _mm512_mask_blend_ps (0xff00, a, b)

SPEC_FLAT void
twiddle_halves (Complex *low, Complex *high, const Rung *twiddles)
{
  const Complex turned = complex_multiply_lanes (*low, read_rung (twiddles, 0));
  *low = (Complex){VEC_LOW_THEN_HIGH (low->re, turned.re), VEC_LOW_THEN_HIGH (low->im, turned.im)};
  *high = complex_multiply_lanes (*high, read_rung (twiddles + 1, 0));
}

/* This is butterfly_4 (), with two of its points in each vector. */
SPEC_FLAT void
join_two_rungs (Rung *first, Rung *second, const Rung *twiddles, gboolean goes_back)
{
  Complex low = read_rung (first, 0), high = read_rung (second, 0);
  if (!goes_back)
    twiddle_halves (&low, &high, twiddles);
  butterfly_2 (&low, &high);
  const Complex even = {VEC_LOW_HALVES (low.re, high.re), VEC_LOW_HALVES (low.im, high.im)};
  const Complex odd = {VEC_HIGH_HALVES (low.re, high.im), VEC_HIGH_HALVES (low.im, high.re)};
  const Vec signs = VEC_LOW_THEN_HIGH (vec_splat (1), vec_splat (-1));
  low = (Complex){even.re + odd.re, vec_fma (odd.im, signs, even.im)};
  high = (Complex){even.re - odd.re, vec_fma (-odd.im, signs, even.im)};
  if (goes_back)
    twiddle_halves (&low, &high, twiddles);
  write_rung (first, 0, low);
  write_rung (second, 0, high);
}
#else
SPEC_FLAT void
join_two_rungs (Rung *first, Rung *second, const Rung *twiddles, gboolean goes_back)
{
  SPEC_UNROLL
  for (gsize part = 0; part < TURNED_PARTS; part++) {
    Complex x[4];
    SPEC_UNROLL
    for (gsize q = 0; q < 4; q++) {
      const gsize own = q % 2 * TURNED_PARTS + part;
      x[q] = read_rung (q < 2 ? first : second, own);
      if (q > 0 && !goes_back)
        x[q] = complex_multiply_lanes (x[q], read_rung (twiddles + q / 2, own));
    }
    butterfly_4 (x, 1);
    SPEC_UNROLL
    for (gsize q = 0; q < 4; q++) {
      const gsize own = q % 2 * TURNED_PARTS + part;
      if (q > 0 && goes_back)
        x[q] = complex_multiply_lanes (x[q], read_rung (twiddles + q / 2, own));
      write_rung (q < 2 ? first : second, own, x[q]);
    }
  }
}
#endif

/* Meanwhile it fetches the `row` that the bins will go to, which has so many floats for each. */
SPEC_FLAT void
run_second_pass (const SpecFft *fft, Rung *rungs, gboolean goes_back, Fetch *fetch,
    const float *row, gsize bin_floats)
{
  const gsize length = fft->size / 2;
  Rung twiddles[2];
  memcpy (twiddles, fft->passes[0].twiddles, sizeof twiddles);
  for (Rung *own = rungs; own < rungs + length; own++) {
    prefetch_lines (&fetch->range, fetch->lines);
    for (gsize i = 0; i < bin_floats; i++, row += 2 * SPEC_RUNG_POINTS) {
      __builtin_prefetch (row, 1, 2);
      __builtin_prefetch (row + SPEC_RUNG_POINTS, 1, 2);
    }
    join_two_rungs (own, own + length, twiddles, goes_back);
  }
}

/* The passes over whole rungs. All the butterflies of a block have the same twiddles. */

SPEC_FLAT void
run_rung_blocks (const SpecFftPass *pass, Rung *rungs, gsize first, gsize end, gsize radix,
    gsize stride, gboolean goes_back)
{
  const Rung *twiddles = (const Rung *) pass->twiddles + first / (radix * stride) * (radix - 1);
  for (Rung *block = rungs + first; block < rungs + end;
       block += radix * stride, twiddles += radix - 1) {
    SPEC_UNROLL
    for (gsize part = 0; part < RUNG_VECTORS; part++) {
      Complex turns[8], x[8];
      SPEC_UNROLL
      for (gsize q = 1; q < radix; q++)
        turns[q] = read_rung (twiddles + q - 1, part);
      Rung *own = block;
      do {
        SPEC_UNROLL
        for (gsize q = 0; q < radix; q++) {
          x[q] = read_rung (own + q * stride, part);
          if (q > 0 && !goes_back)
            x[q] = complex_multiply_lanes (x[q], turns[q]);
        }
        butterfly (x, radix, pass->roots);
        SPEC_UNROLL
        for (gsize q = 0; q < radix; q++)
          write_rung (own + q * stride, part,
              q > 0 && goes_back ? complex_multiply_lanes (x[q], turns[q]) : x[q]);
      } while (++own < block + stride);
    }
  }
}

SPEC_FLAT void
run_rung_pass (const SpecFftPass *pass, Rung *rungs, gsize first, gsize end, gboolean goes_back)
{
  switch (pass->radix) {
    case 2:
      run_rung_blocks (pass, rungs, first, end, 2, 1, goes_back);
      break;
    case 3:
      run_rung_blocks (pass, rungs, first, end, 3, pass->stride, goes_back);
      break;
    case 4:
      if (pass->stride == 1)
        run_rung_blocks (pass, rungs, first, end, 4, 1, goes_back);
      else
        run_rung_blocks (pass, rungs, first, end, 4, pass->stride, goes_back);
      break;
    case 5:
      run_rung_blocks (pass, rungs, first, end, 5, pass->stride, goes_back);
      break;
    case 7:
      run_rung_blocks (pass, rungs, first, end, 7, pass->stride, goes_back);
      break;
    default:
      run_rung_blocks (pass, rungs, first, end, 8, 1, goes_back);
  }
}

#define CACHED_RUNGS (CACHED_POINTS / RUNG_VECTORS)

/* Depth first, as in run_fft (). On the way back, a large block's pass follows its last cached
 * block. */
SPEC_FLAT void
run_rung_passes (const SpecFft *fft, Rung *rungs, gboolean goes_back)
{
  if (fft->size <= CACHED_RUNGS) {
    for (guint s = 1; s < fft->pass_count; s++)
      run_rung_pass (
          &fft->passes[goes_back ? fft->pass_count - s : s], rungs, 0, fft->size, goes_back);
    return;
  }

  gsize cached = fft->size;
  for (guint s = 0; cached > CACHED_RUNGS; s++)
    cached = fft->passes[s].stride;

  for (gsize start = 0; start < fft->size; start += cached) {
    for (guint s = 1; s < fft->pass_count; s++) {
      const SpecFftPass *pass = &fft->passes[goes_back ? fft->pass_count - s : s];
      const gsize span = MAX ((gsize) pass->radix * pass->stride, cached);
      const gsize edge = goes_back ? start + cached : start;
      const gsize first = goes_back ? edge - span : edge;
      if (span == cached || edge % span == 0)
        run_rung_pass (pass, rungs, first, first + span, goes_back);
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

/* It goes from both ends of the row. The last rung's bins overlap their mirrors in the middle. */
SPEC_FLAT void
unpack_row (
    const SpecTransform *transform, const Rung *rungs, float *row, SpecOutput output, Fetch *fetch)
{
  const SpecSpectrumStage stage = transform->plan->spectrum->spectrum;
  const gsize length = transform->fft.size;
  const gsize step = output == SPEC_OUTPUT_COMPLEX ? 2 * SPEC_RUNG_POINTS : SPEC_RUNG_POINTS;
  const guint32 *positions = transform->fft.positions;
  const Rung *unpacker = (const Rung *) transform->unpacker, *above = rungs + length - 1;
  unpack_rung (&stage, output, rungs, above, rungs, unpacker, row, row + length * step, TRUE);
  for (gsize m = 1; m <= length / 2; m++) {
    prefetch_lines (&fetch->range, fetch->lines);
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
  Fetch fetch = plan_fetch (&transform->fft, tile->count, tile->prefetch.input);
  Rung *rungs = (Rung *) tile->work;
  float *spare = spec_transform_find_spare_row (transform, tile->work);

  for (guint i = 0; i < tile->count; i++) {
    const float *samples = tile->frames[0][i];
    float *row = keeps_all ? tile->rows[i] : spare;
    if (window_size < size) {
      if (i == 0 || !keeps_all)
        memset (spare, 0, size * sizeof *spare);
      memcpy (spare + plan->window_offset, samples, window_size * sizeof *spare);
      samples = spare;
    }
    run_first_pass (transform, samples, rungs);
    run_second_pass (&transform->fft, rungs, FALSE, &fetch, row, bin_floats);
    run_rung_passes (&transform->fft, rungs, FALSE);

    if (output == SPEC_OUTPUT_COMPLEX)
      unpack_row (transform, rungs, row, SPEC_OUTPUT_COMPLEX, &fetch);
    else if (output == SPEC_OUTPUT_MAGNITUDE)
      unpack_row (transform, rungs, row, SPEC_OUTPUT_MAGNITUDE, &fetch);
    else
      unpack_row (transform, rungs, row, SPEC_OUTPUT_POWER, &fetch);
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

/* Undoes unpack_row (), as pack_bins () does for a tile. A vector of mirrors is complete once the
 * next step has given its first lane. The middle rung is written last, from its own bins. */
SPEC_FLAT void
pack_row (const SpecTransform *transform, const float *row, Rung *rungs, Fetch *fetch)
{
  const gsize count = transform->points, length = transform->fft.size;
  const guint32 *positions = transform->fft.positions;
  const Rung *unpacker = (const Rung *) transform->unpacker;
  Complex upper = {0};
  for (gsize m = 0; m <= length / 2; m++) {
    prefetch_lines (&fetch->range, fetch->lines);
    SPEC_UNROLL
    for (gsize part = 0; part < RUNG_VECTORS; part++) {
      const gsize k = m * SPEC_RUNG_POINTS + part * SPEC_LANES;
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
      if (k > 0 && m < length / 2)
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
  Fetch fetch = plan_fetch (&transform->fft, tile->count, tile->prefetch.input);
  Rung *rungs = (Rung *) tile->work;
  float *spare = spec_transform_find_spare_row (transform, tile->work);

  for (gsize i = 0; i < tile->count; i++) {
    float *sums = tile->sums + i * windows.hop;
    pack_row (transform, tile->spectra + i * tile->pitch, rungs, &fetch);
    run_rung_passes (&transform->fft, rungs, TRUE);
    run_second_pass (&transform->fft, rungs, TRUE, &fetch, NULL, 0);

    /* Vectors that overlap must not be added twice. */
    if (windows.window_size == windows.size && transform->fft.size / 2 % VECTOR_POINTS == 0) {
      undo_first_pass (transform, rungs, TRUE, windows.window, sums);
    } else {
      undo_first_pass (transform, rungs, FALSE, NULL, spare);
      add_weighed (spare + windows.window_offset, windows.window, windows.window_size, sums);
    }
  }
}
