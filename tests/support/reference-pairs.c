/* The reference's cross-spectra and coherence. */
#include <complex.h>
#include <float.h>
#include <math.h>

#include "tests/support/reference-parts.h"

/* A complex value, and how far from it a right float32 result may lie. */
typedef struct {
  complex double exact;
  gdouble error;
} Disc;

void
spec_reference_list_pairs (SpecReference *r)
{
  const gint reference = r->settings.reference_channel, channels = (gint) r->shape.channels;
  const gboolean has_diagonal = r->settings.output == SPEC_OUTPUT_CROSS;
  r->pairs = g_array_new (FALSE, FALSE, sizeof (gint));
  for (gint i = 0; i < channels; i++)
    for (gint j = 0; j < channels; j++)
      if (reference >= 0 ? i == reference : i < j || (i == j && has_diagonal))
        g_array_append_vals (r->pairs, (gint[]){i, j}, 2);
  r->shape.channels = r->pairs->len / 2;
}

/* Returns the total of the frame's samples, to tell a NaN or an infinity. */
static gdouble
load_bins (SpecReference *r, gint64 frame, guint channel, Disc *bins)
{
  const gdouble total = spec_reference_transform (r, frame, channel);
  for (gsize k = 0; k < (gsize) r->bins; k++) {
    const SpecBounded *re = &r->spectrum[2 * k];
    bins[k] = (Disc){re->exact + I * re[1].exact, re->high - re->exact};
  }
  return total;
}

/* Every frame's products are put into bands first, and averaged then. */
static Disc *
new_cross_spectrum (SpecReference *r, const SpecReferenceGroup *group, guint i, guint j)
{
  const guint count = r->weights ? r->linear_values : (guint) r->kept;
  Disc *mean = g_new0 (Disc, count);
  g_autofree Disc *a = g_new (Disc, r->bins);
  g_autofree Disc *b = g_new (Disc, r->bins);
  gdouble total = 0;
  for (gint64 frame = group->first; frame < group->first + group->count; frame++) {
    const gdouble share = spec_reference_weigh (r, group, frame) / group->weight;
    total += load_bins (r, frame, i, a) + load_bins (r, frame, j, b);
    for (gint k = 0; k < r->bins; k++) {
      const gdouble scale = spec_reference_bin_scale (r, k) * r->gains[k] * share;
      const gdouble error =
          (cabs (a[k].exact) + a[k].error) * b[k].error + cabs (b[k].exact) * a[k].error;
      a[k] = (Disc){scale * conj (a[k].exact) * b[k].exact,
          scale * error + 2 * FLT_MIN * MAX (r->gains[k], 1)};
    }
    for (guint k = 0; !r->weights && k < count; k++) {
      mean[k].exact += a[r->first_kept + k].exact;
      mean[k].error += a[r->first_kept + k].error;
    }
    for (guint n = 0; r->weights && n < r->weights->len; n++) {
      const SpecReferenceWeight *entry = &g_array_index (r->weights, SpecReferenceWeight, n);
      const Disc bin = a[entry->bin];
      mean[entry->band].exact += entry->weight * bin.exact;
      mean[entry->band].error +=
          (fabs (entry->weight) + entry->slack) * bin.error + entry->slack * cabs (bin.exact);
    }
  }
  for (guint k = 0; k < count && !isfinite (total); k++)
    mean[k] = (Disc){CMPLX (total, total), 0};
  return mean;
}

static SpecBounded
bound_coherence (Disc cross, Disc first, Disc second)
{
  const gdouble size = cabs (cross.exact), p = creal (first.exact), q = creal (second.exact);
  const gdouble least =
      pow (MAX (size - cross.error, 0), 2) / (p + first.error) / (q + second.error);
  const gdouble most =
      pow (size + cross.error, 2) / MAX (p - first.error, 0) / MAX (q - second.error, 0);
  return (SpecBounded){size * size / p / q, least, MIN (most, 1)};
}

SpecBounded *
spec_reference_pair (SpecReference *r, const SpecReferenceGroup *group, guint pair)
{
  const guint i = g_array_index (r->pairs, gint, 2 * pair);
  const guint j = g_array_index (r->pairs, gint, 2 * pair + 1);
  SpecBounded *values = g_new0 (SpecBounded, r->shape.values);
  g_autofree Disc *cross = new_cross_spectrum (r, group, i, j);
  if (r->settings.output == SPEC_OUTPUT_CROSS) {
    for (guint n = 0; n < r->shape.values; n++) {
      const Disc disc = cross[n / 2];
      const gdouble part = n % 2 ? cimag (disc.exact) : creal (disc.exact);
      /* A channel's own power is exactly real. */
      values[n] = i == j && n % 2 && isfinite (part)
          ? (SpecBounded){0}
          : (SpecBounded){part, part - disc.error, part + disc.error};
    }
    return values;
  }
  g_autofree Disc *first = new_cross_spectrum (r, group, i, i);
  g_autofree Disc *second = new_cross_spectrum (r, group, j, j);
  for (guint k = 0; k < r->shape.values; k++)
    values[k] = bound_coherence (cross[k], first[k], second[k]);
  return values;
}
