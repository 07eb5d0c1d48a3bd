/* Lays out a plan's tables as the kernels read them. */
#include <complex.h>
#include <math.h>

#include "cuda/transforms.h"

typedef struct {
  float re, im;
} Point;

/* Shared memory serves points to this many threads at a time, from as many groups of banks. */
#define POINT_BANKS 16

/* How far down its list a pass looks for a butterfly on a free bank. */
#define LOOK_AHEAD 64

/* For remove-dc, a thread adds up so many sums sooner than a block shares them out. */
#define MOST_SUMS_OF_ONE_ADDER 16

static Point
twiddle (guint step, guint period)
{
  const double angle = 2 * G_PI * step / period;
  return (Point){(float) cos (angle), (float) -sin (angle)};
}

/* The factor that split_real () takes for `bin`. */
static Point
split_twiddle (guint bin, guint fft_size)
{
  const Point turned = twiddle (bin, fft_size);
  return (Point){turned.im, -turned.re};
}

/* The window among its zeros. For packed frames it is halved, since split_real () doubles. */
static float
window_at (const SpecPlan *plan, guint sample)
{
  const guint n = sample - plan->window_offset;
  const float factor = spec_plan_packs_frames (plan) ? 0.5F : 1;
  return n < (guint) plan->settings.window_size ? factor * plan->frame->frame.window[n] : 0;
}

/* Where a thread's point `i` lies: two to a 16-byte load, and the threads' loads side by side. With
 * the three ranks a, b and c, a table runs a0 a1 b0 b1 c0 c1 a2 a3 b2 b3 c2 c3. */
static guint
rank_place (guint i, guint rank, guint ranks)
{
  return (i / 2 * ranks + rank) * 2 + i % 2;
}

/* A table of `count` points for each of `ranks` threads. */
static Point *
new_rank_table (SpecGpuTable *table, guint count, guint ranks)
{
  return spec_gpu_table_new (table, spec_round_up (count, 2) * ranks, sizeof (Point));
}

/* A fused kernel's window. Behind a thread's `count` pairs of weights comes a quad of bits that say
 * which of them lie within the window. */
typedef struct {
  const SpecPlan *plan;
  guint count;
  guint ranks;
  Point *table;
  float first_factor; /* for the window's first weight */
  float odd_factor;   /* for the weights of odd points */
} Window;

static Window
new_window (const SpecPlan *plan, guint count, guint ranks, SpecGpuTable *tables)
{
  return (Window){
      plan, count, ranks, new_rank_table (&tables[SPEC_TABLE_WINDOW], count + 2, ranks), 1, 1};
}

/* Gives the thread's point `i` the weights of the frame's `point`. */
static void
set_weights (const Window *window, guint rank, guint i, guint point)
{
  const SpecPlan *plan = window->plan;
  guint32 *mask = (guint32 *) (void *) &window
                      ->table[rank_place (spec_round_up (window->count, 2), rank, window->ranks)];
  float weights[2];
  for (guint half = 0; half < 2; half++) {
    const guint sample = spec_plan_packs_frames (plan) ? 2 * point + half : point;
    const guint n = sample - plan->window_offset, bit = 2 * i + half;
    weights[half] = window_at (plan, sample) * (n == 0 ? window->first_factor : 1) *
        (point % 2 ? window->odd_factor : 1);
    mask[bit / 32] |= (guint32) (n < (guint) plan->settings.window_size) << bit % 32;
  }
  window->table[rank_place (i, rank, window->ranks)] = (Point){weights[0], weights[1]};
}

/* See FusedShape for which points a thread holds, and prepare_frames () for the first weight. */
void
spec_tables_for_window (const SpecPlan *plan, const SpecFusedShape *shape, SpecGpuTable *tables)
{
  const guint butterflies = shape->middle * shape->last;
  const guint loaders = SPEC_LOADERS (shape->first, shape->middle, shape->last);
  const guint rounds = SPEC_FIRST_ROUNDS (shape->first, shape->middle, shape->last);
  Window window = new_window (plan, rounds * shape->first, shape->team, tables);
  window.first_factor = 1 - (float) plan->frame->frame.frame_preemphasis;
  for (guint butterfly = 0; butterfly < butterflies; butterfly++) {
    const guint round = butterfly / loaders;
    const guint rank = butterfly - MIN (round * loaders, butterflies - loaders);
    for (guint j = 0; j < shape->first; j++)
      set_weights (&window, rank, round * shape->first + j, butterfly + j * butterflies);
  }
}

/* What derive_twiddles () reads: the powers of two of a column's twiddle. */
static void
set_twiddle_powers (Point *table, guint rank, guint ranks, guint column, guint radix, guint period)
{
  for (guint bit = 0; 1U << bit < radix; bit++)
    table[rank_place (bit, rank, ranks)] = twiddle (column << bit, period);
}

/* See last_pass () for what rank 0 takes. */
static void
build_last_twiddles (const SpecFusedShape *shape, SpecGpuTable *tables)
{
  const guint team = shape->team, last = shape->last, columns = shape->first * shape->middle;
  const guint upper = SPEC_UPPER_REGISTER (columns, last);
  Point *twiddles =
      new_rank_table (&tables[SPEC_TABLE_LAST_TWIDDLES], g_bit_storage (last - 1), team);
  Point *splits = new_rank_table (&tables[SPEC_TABLE_SPLIT_TWIDDLES], last, team);
  for (guint rank = 0; rank < team; rank++) {
    const guint upper_rank = rank || columns % 2 ? rank : team;
    set_twiddle_powers (twiddles, rank, team, upper_rank, last, shape->points);
    if (shape->twiddles == SPEC_TWIDDLES_DERIVED) {
      splits[rank_place (0, rank, team)] = split_twiddle (rank, shape->size);
      splits[rank_place (1, rank, team)] =
          split_twiddle (upper_rank + upper * columns, shape->size);
      continue;
    }
    for (guint q = 0; q < last; q++)
      splits[rank_place (q, rank, team)] =
          split_twiddle ((q < upper ? rank : upper_rank) + q * columns, shape->size);
  }
}

static void
build_middle_twiddles (guint first, guint middle, SpecGpuTable *tables)
{
  Point *twiddles =
      new_rank_table (&tables[SPEC_TABLE_MIDDLE_TWIDDLES], g_bit_storage (middle - 1), first);
  for (guint row = 0; row < first; row++)
    set_twiddle_powers (twiddles, row, first, row, middle, first * middle);
}

void
spec_tables_for_twiddles (const SpecFusedShape *shape, SpecGpuTable *tables)
{
  build_last_twiddles (shape, tables);
  if (shape->middle > 1)
    build_middle_twiddles (shape->first, shape->middle, tables);
}

/* The first pass leaves `first` columns. An odd pitch puts them on different banks, and each frame
 * starts on the bank after the end of its predecessor's first column. With radices 5 and 4, a
 * frame's columns start at 0, 5, 10, 15 and 20, and the next frame at 36, which is on bank 4. */
static void
lay_out_exchange (SpecPlannedShape *shape)
{
  shape->columns = shape->points / shape->last;
  shape->first_butterflies = shape->points / shape->first;
  shape->first_butterflies_reciprocal = spec_reciprocal (shape->first_butterflies);
  shape->pitch = shape->first_butterflies | 1;
  shape->frame_pitch = shape->first * shape->pitch;
  shape->frame_pitch += (shape->first_butterflies - shape->frame_pitch) % POINT_BANKS;
  shape->column_pairs = shape->frames * (shape->columns / 2 + 1);
  shape->adders = shape->first_butterflies <= MOST_SUMS_OF_ONE_ADDER
      ? shape->first_butterflies
      : MIN ((guint) sqrt (shape->first_butterflies), shape->threads / shape->frames);
  shape->adders_reciprocal = spec_reciprocal (shape->adders);

  guint columns = shape->first, butterflies = 0;
  for (guint i = 0; i < shape->middle_count; i++) {
    SpecMiddlePass *pass = &shape->middles[i];
    shape->twiddle_ranks += columns;
    columns *= pass->radix;
    pass->stride = shape->points / columns;
    pass->first_butterfly = butterflies;
    pass->end_butterfly = butterflies += shape->frames * shape->points / pass->radix;
  }
}

/* A column's number has a digit for each pass so far, with the first pass's lowest. Each digit says
 * which piece that pass made of it. With radices 5, 3 and 4, column 7 = 2 + 1 x 5 is piece 1 of the
 * first pass's column 2, and starts at 2 x 13 + 1 x 4. */
static guint
place_of_column (const SpecPlannedShape *shape, guint frame, guint column)
{
  guint place = frame * shape->frame_pitch + column % shape->first * shape->pitch;
  column /= shape->first;
  for (const SpecMiddlePass *pass = shape->middles; column > 0; column /= pass++->radix)
    place += column % pass->radix * pass->stride;
  return place;
}

/* Reorders butterflies so that threads that are served together start on different banks. They
 * then stay on different ones, since they all take the same steps. Were there four banks, those at
 * places 0, 5, 8, 2 and 7 would run in the order 0, 5, 2, 7, 8. */
static void
spread_over_banks (SpecButterfly *butterflies, guint count)
{
  guint taken = 0;
  for (guint index = 0; index < count; index++) {
    if (index % POINT_BANKS == 0)
      taken = 0;
    for (guint i = index; i < MIN (count, index + LOOK_AHEAD); i++) {
      const SpecButterfly butterfly = butterflies[i];
      if (!(taken >> butterfly.place % POINT_BANKS & 1)) {
        memmove (butterflies + index + 1, butterflies + index, (i - index) * sizeof butterfly);
        butterflies[index] = butterfly;
        break;
      }
    }
    taken |= 1U << butterflies[index].place % POINT_BANKS;
  }
}

/* A pass has `stride` butterflies in each column that it cuts, and those share their twiddles. */
static void
build_planned_middle_passes (const SpecPlannedShape *shape, SpecGpuTable *tables)
{
  const SpecMiddlePass *end = shape->middles + shape->middle_count;
  guint widest = 0;
  for (const SpecMiddlePass *pass = shape->middles; pass < end; pass++)
    widest = MAX (widest, pass->radix);
  Point *twiddles = new_rank_table (
      &tables[SPEC_TABLE_MIDDLE_TWIDDLES], g_bit_storage (widest - 1), shape->twiddle_ranks);
  SpecButterfly *all =
      spec_gpu_table_new (&tables[SPEC_TABLE_BUTTERFLIES], end[-1].end_butterfly, sizeof *all);

  guint columns = shape->first, first_rank = 0;
  for (const SpecMiddlePass *pass = shape->middles; pass < end; pass++) {
    g_assert (columns > 0);
    for (guint column = 0; column < columns; column++)
      set_twiddle_powers (twiddles, first_rank + column, shape->twiddle_ranks, column, pass->radix,
          columns * pass->radix);
    SpecButterfly *butterflies = all + pass->first_butterfly;
    const guint count = pass->end_butterfly - pass->first_butterfly;
    for (guint i = 0; i < count; i++) {
      const guint column = i % columns, rest = i / columns;
      butterflies[i] = (SpecButterfly){
          place_of_column (shape, rest / pass->stride, column) + rest % pass->stride,
          first_rank + column};
    }
    spread_over_banks (butterflies, count);
    first_rank += columns;
    columns *= pass->radix;
  }
}

static void
build_planned_last_pass (const SpecPlannedShape *shape, SpecGpuTable *tables)
{
  const guint per_frame = shape->column_pairs / shape->frames;
  Point *twiddles = new_rank_table (
      &tables[SPEC_TABLE_LAST_TWIDDLES], g_bit_storage (shape->last - 1), per_frame);
  SpecColumnPair *pairs =
      spec_gpu_table_new (&tables[SPEC_TABLE_COLUMN_PAIRS], shape->column_pairs, sizeof *pairs);
  for (guint column = 0; column < per_frame; column++) {
    set_twiddle_powers (twiddles, column, per_frame, column, shape->last, shape->points);
    const guint mirror = column ? shape->columns - column : 0;
    const Point split = split_twiddle (column, 2 * shape->points);
    for (guint frame = 0; frame < shape->frames; frame++)
      pairs[frame * per_frame + column] = (SpecColumnPair){place_of_column (shape, frame, column),
          place_of_column (shape, frame, mirror), column, frame, {split.re, split.im}};
  }
}

void
spec_tables_for_planned (const SpecPlan *plan, SpecPlannedShape *shape, SpecGpuTable *tables)
{
  lay_out_exchange (shape);
  const guint butterflies = shape->first_butterflies;
  Window window = new_window (plan, shape->first, butterflies, tables);
  /* Negating the odd points moves a spectrum by half its length, so that of I/Q comes out rising.
   */
  window.odd_factor = spec_plan_packs_frames (plan) ? 1 : -1;
  for (guint point = 0; point < shape->points; point++)
    set_weights (&window, point % butterflies, point / butterflies, point);
  if (shape->middle_count > 0)
    build_planned_middle_passes (shape, tables);
  build_planned_last_pass (shape, tables);
}

void
spec_tables_for_frames (const SpecPlan *plan, guint split_twiddles, SpecGpuTable *tables)
{
  const guint points = spec_transform_points (&plan->settings);
  const gboolean packed = spec_plan_packs_frames (plan);
  Point *window = spec_gpu_table_new (&tables[SPEC_TABLE_WINDOW], points, sizeof *window);
  for (guint point = 0; point < points; point++) {
    window[point].re = window_at (plan, point << packed);
    if (packed || plan->settings.input == SPEC_INPUT_IQ)
      window[point].im = window_at (plan, (point << packed) + packed);
  }
  if (!packed)
    return;
  Point *splits =
      spec_gpu_table_new (&tables[SPEC_TABLE_SPLIT_TWIDDLES], split_twiddles, sizeof *splits);
  for (guint bin = 0; bin < split_twiddles; bin++)
    splits[bin] = split_twiddle (bin, 2 * points);
}

void
spec_tables_for_passes (SpecLines *lines, guint width, SpecGpuTable *table)
{
  guint count = 1;
  for (SpecPass *pass = lines->passes; pass < lines->passes + lines->pass_count; pass++) {
    pass->twiddles = 4 * (count - 1);
    count += spec_divide_up (g_bit_storage (pass->radix - 1), 2) * pass->stride * width;
  }
  Point *twiddles = spec_gpu_table_new (table, count, 2 * sizeof (Point));
  for (SpecPass *pass = lines->passes; pass < lines->passes + lines->pass_count; pass++) {
    const guint offsets = pass->stride * width;
    for (guint offset = 0; offset < offsets; offset++)
      set_twiddle_powers (twiddles + pass->twiddles / 2, offset, offsets, offset, pass->radix,
          pass->radix * offsets);
  }
}

void
spec_tables_for_places (const SpecLines *lines, guint gap, guint stretches, SpecGpuTable *table)
{
  const guint first_radix = lines->passes[0].radix;
  guint32 *places = spec_gpu_table_new (table, lines->length + 1, sizeof *places);
  for (guint bin = 0; bin < lines->length; bin++) {
    const gboolean is_left_out = bin % first_radix >= stretches;
    guint rest = is_left_out ? lines->length - bin : bin;
    places[bin] = (is_left_out ? SPEC_CONJUGATE_PLACE : 0) + rest % first_radix * gap;
    for (guint i = 0; i < lines->pass_count; rest /= lines->passes[i++].radix)
      places[bin] += rest % lines->passes[i].radix * lines->passes[i].stride;
  }
}

/* A pass as in passes.cuh, in float64. `roots` are the powers of exp (-2 pi i / length). */
static void
run_pass (double complex *points, const double complex *roots, guint length, SpecPass pass)
{
  const guint stretch = pass.radix * pass.stride;
  g_autofree double complex *before = g_memdup2 (points, length * sizeof *points);
  for (guint place = 0; place < length; place++) {
    const guint q = place % stretch / pass.stride, first = place - q * pass.stride;
    points[place] = 0;
    for (guint from = first; from < first + stretch; from += pass.stride)
      points[place] += before[from] * roots[from * q % stretch * (length / stretch)];
  }
}

void
spec_tables_for_chirp (const SpecTransformArgs *args, gboolean is_iq, SpecGpuTable *tables)
{
  const SpecLines *lines = &args->lines;
  const guint points = args->points, length = lines->length;
  Point *window = (Point *) g_bytes_get_data (tables[SPEC_TABLE_WINDOW].contents, NULL);
  Point *chirp = spec_gpu_table_new (&tables[SPEC_TABLE_CHIRP], points, sizeof *chirp);
  g_autofree double complex *taps = g_new0 (double complex, length);
  for (guint n = 0; n < points; n++) {
    const Point c = chirp[n] = twiddle (n * n % (2 * points), 2 * points);
    if (!args->packed && !is_iq)
      window[n] = (Point){window[n].re * c.re, window[n].re * c.im};
    taps[(length - n) % length] = (c.re - I * c.im) / (double) length;
  }
  for (guint n = 1; n < points && n <= length - points; n++)
    taps[n] = taps[length - n];

  g_autofree double complex *roots = g_new (double complex, length);
  for (guint n = 0; n < length; n++)
    roots[n] = cexp (-2 * G_PI * I * n / length);
  for (guint i = 0; i < lines->pass_count; i++)
    run_pass (taps, roots, length, lines->passes[i]);
  run_pass (taps, roots, length, (SpecPass){.radix = SPEC_CHIRP_RADIX, .stride = 1});

  const guint butterflies = length / SPEC_CHIRP_RADIX;
  Point *filter = new_rank_table (&tables[SPEC_TABLE_CHIRP_FILTER], SPEC_CHIRP_RADIX, butterflies);
  for (guint n = 0; n < length; n++)
    filter[rank_place (n % SPEC_CHIRP_RADIX, n / SPEC_CHIRP_RADIX, butterflies)] =
        (Point){(float) creal (taps[n]), (float) cimag (taps[n])};
}
