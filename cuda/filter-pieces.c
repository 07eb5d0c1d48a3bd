/* A warp takes as long as its longest piece, and longer still where its threads read from the same
 * banks of shared memory. So wide bands are cut into pieces, pieces of like length share a warp,
 * and threads that are served together start on different banks. */

#include "cuda/gpu-backend.h"

#define MOST_BANDS 32768
#define MOST_WEIGHTS (1 << 24)

/* Shared memory serves quads to this many threads at a time, from as many groups of banks. */
#define QUAD_BANKS 8

/* How far down the list a thread looks for a piece on a free bank. */
#define LOOK_AHEAD 24

/* What a piece costs beyond its quads, and a round of wide bands, in the time of one quad. */
#define PIECE_COST 2
#define WIDE_BAND_COST 4

typedef struct {
  guint band;
  guint first; /* quad */
  guint count;
  guint lead; /* quads of zeros before those, which move the piece to a free bank */
  guint target;
} Piece;

typedef struct {
  const SpecFilterbankStage *filterbank;
  guint bands;
  guint first_kept_bin;
  guint bin_floats; /* a row's, in whole quads */
  GArray *pieces;
  GArray *wide_bands; /* as pieces that count floats */
  guint row_floats;
} Layout;

const SpecStage *
spec_filter_pieces_stage (const SpecPlan *plan)
{
  const SpecStage *stage = spec_plan_leading_filterbank (plan);
  const gboolean fits =
      stage && stage->output.bins <= MOST_BANDS && stage->filterbank.weight_count <= MOST_WEIGHTS;
  return fits && !spec_matrix_takes (stage) ? stage : NULL;
}

static gint
compare_longest_first (gconstpointer a, gconstpointer b)
{
  return (gint) ((const Piece *) b)->count - (gint) ((const Piece *) a)->count;
}

/* Cuts each band into equal pieces of at most `longest` quads. */
static void
cut_bands (Layout *layout, guint longest)
{
  g_array_set_size (layout->pieces, 0);
  g_array_set_size (layout->wide_bands, 0);
  layout->row_floats = layout->bin_floats;
  for (guint band = 0; band < layout->bands; band++) {
    const SpecFilter *filter = &layout->filterbank->filters[band];
    const guint bin = layout->first_kept_bin + filter->first_bin;
    const guint quads = spec_divide_up (bin % 4 + filter->count, 4);
    const guint parts = spec_divide_up (quads, longest);
    if (parts > 1)
      g_array_append_vals (
          layout->wide_bands, &(Piece){band, layout->row_floats, parts, .target = band}, 1);
    for (guint i = 0; i < parts; i++) {
      const guint start = quads * i / parts, end = quads * (i + 1) / parts;
      const Piece piece = {band, bin / 4 + start, end - start,
          .target = parts > 1 ? layout->bands + layout->row_floats++ : band};
      g_array_append_val (layout->pieces, piece);
    }
  }
  g_array_sort (layout->pieces, compare_longest_first);
}

/* The time of the first warp, which has the longest piece of each round. */
static guint
estimate_cost (const Layout *layout, guint threads)
{
  guint cost = 0;
  for (guint i = 0; i < layout->pieces->len; i += threads)
    cost += PIECE_COST + g_array_index (layout->pieces, Piece, i).count;
  guint most_parts = 0;
  for (guint i = 0; i < layout->wide_bands->len; i++)
    most_parts = MAX (most_parts, g_array_index (layout->wide_bands, Piece, i).count);
  return cost +
      spec_divide_up (layout->wide_bands->len, threads) * (WIDE_BAND_COST + most_parts / 2);
}

static void
cut_bands_best (Layout *layout, guint threads, guint most_row_floats)
{
  cut_bands (layout, layout->bin_floats);
  guint best = g_array_index (layout->pieces, Piece, 0).count;
  guint least_cost = estimate_cost (layout, threads);
  for (guint longest = best * 7 / 8; longest > 1; longest = longest * 7 / 8) {
    cut_bands (layout, longest);
    if (layout->row_floats > most_row_floats)
      break;
    const guint cost = estimate_cost (layout, threads);
    if (cost < least_cost) {
      least_cost = cost;
      best = longest;
    }
  }
  cut_bands (layout, best);
}

/* Threads that read the very same quad do not hinder each other. */
static gboolean
is_bank_free (const Piece *neighbours, guint count, guint quad)
{
  for (guint i = 0; i < count; i++) {
    const guint other = neighbours[i].first - neighbours[i].lead;
    if (other != quad && other % QUAD_BANKS == quad % QUAD_BANKS)
      return FALSE;
  }
  return TRUE;
}

/* Moves the nearest piece that can start on a free bank to place `index`. A piece that is shorter
 * than its first neighbour may start early. */
static void
place_on_free_bank (Piece *pieces, guint index, guint count)
{
  const Piece *neighbours = pieces + index - index % QUAD_BANKS;
  for (guint i = index; i < MIN (count, index + LOOK_AHEAD); i++) {
    Piece piece = pieces[i];
    for (; piece.lead <= MIN (piece.first, neighbours->count - piece.count); piece.lead++) {
      if (is_bank_free (neighbours, index % QUAD_BANKS, piece.first - piece.lead)) {
        memmove (pieces + index + 1, pieces + index, (i - index) * sizeof piece);
        pieces[index] = piece;
        return;
      }
    }
  }
}

static void
copy_weights (const Layout *layout, const Piece *piece, float (*quads)[4])
{
  const SpecFilter *filter = &layout->filterbank->filters[piece->band];
  for (guint i = 0; i < 4 * piece->count; i++) {
    const guint k = 4 * piece->first + i - layout->first_kept_bin - filter->first_bin;
    if (k < filter->count)
      quads[(gsize) (piece->lead + i / 4) * SPEC_FILTER_RANKS][i % 4] =
          layout->filterbank->weights[filter->first_weight + k];
  }
}

static void
fill_tables (const Layout *layout, SpecGpuTable *tables)
{
  const Piece *pieces = (const Piece *) layout->pieces->data;
  const guint count = layout->pieces->len;
  SpecFilterPiece *entries = spec_gpu_table_new (
      &tables[SPEC_TABLE_FILTERS], count + layout->wide_bands->len, sizeof *entries);
  guint row = 0, rows = 0;
  for (guint i = 0; i < count; i++) {
    if (i % SPEC_FILTER_RANKS == 0)
      row = rows;
    const guint quads = pieces[i].lead + pieces[i].count;
    entries[i] = (SpecFilterPiece){
        pieces[i].first - pieces[i].lead, pieces[i].target, row << SPEC_PIECE_COUNT_BITS | quads};
    rows = MAX (rows, row + quads);
  }
  for (guint i = 0; i < layout->wide_bands->len; i++) {
    const Piece *band = &g_array_index (layout->wide_bands, Piece, i);
    entries[count + i] = (SpecFilterPiece){band->first, band->target, band->count};
  }

  float (*weights)[4] = spec_gpu_table_new (
      &tables[SPEC_TABLE_WEIGHTS], (gsize) rows * SPEC_FILTER_RANKS, sizeof *weights);
  for (guint i = 0; i < count; i++)
    copy_weights (layout, &pieces[i],
        weights + (gsize) (entries[i].weights >> SPEC_PIECE_COUNT_BITS) * SPEC_FILTER_RANKS +
            i % SPEC_FILTER_RANKS);
}

guint
spec_filter_pieces_build (const SpecPlan *plan, guint threads, guint most_row_floats,
    SpecGpuTable *tables, SpecFilterbankArgs *args)
{
  const SpecStage *stage = spec_filter_pieces_stage (plan);
  g_autoptr (GArray) pieces = g_array_new (FALSE, FALSE, sizeof (Piece));
  g_autoptr (GArray) wide_bands = g_array_new (FALSE, FALSE, sizeof (Piece));
  Layout layout = {&stage->filterbank, stage->output.bins, spec_plan_first_kept_bin (plan),
      spec_round_up (spec_settings_count_bins (&plan->settings), 4), pieces, wide_bands, 0};

  cut_bands_best (&layout, threads, most_row_floats);
  for (guint i = 0; i < pieces->len; i++)
    place_on_free_bank ((Piece *) pieces->data, i, pieces->len);
  fill_tables (&layout, tables);
  args->piece_count = pieces->len;
  args->wide_bands = wide_bands->len;
  return layout.row_floats;
}
