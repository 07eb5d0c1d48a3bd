#include "tests/support/reference-resampler.h"

#include <math.h>

/* Neighbouring frames and outputs ask for the same values again, so the latest are kept. */
#define KEPT_SAMPLES 65536
#define KEPT_FILTERS 1024

typedef struct {
  gint64 key; /* 0 while the place is empty */
  gdouble value;
} KeptSample;

/* The weights of the outputs that lie `offset` / rate of a sample after an input. */
typedef struct {
  gint64 offset;
  gdouble *weights; /* for that input's neighbours, from -side to +side */
} KeptFilter;

struct SpecReferenceResampler {
  SpecInput input;
  SpecSignal signal;
  gint64 rate;

  /* The formula's low, c and H, and the Kaiser window's beta, or 0. */
  gdouble low, cutoff, half_width, beta;
  gint64 side;

  KeptSample inputs[KEPT_SAMPLES];
  KeptSample outputs[KEPT_SAMPLES];
  KeptFilter filters[KEPT_FILTERS];
};

SpecReferenceResampler *
spec_reference_resampler_new (
    const SpecSettings *settings, const SpecInput *input, const SpecSignal *signal)
{
  SpecReferenceResampler *r = g_new0 (SpecReferenceResampler, 1);
  const gdouble in = input->rate, out = settings->rate;
  r->input = *input;
  r->signal = *signal;
  r->rate = settings->rate;
  r->low = MIN (in, out);
  if (settings->resampler == SPEC_RESAMPLER_HQ) {
    r->cutoff = 0.956872;
    r->half_width = 97;
    r->beta = 13.04;
  } else if (settings->resampler == SPEC_RESAMPLER_FFMPEG) {
    const gdouble f = MIN (1, 0.97 * out / in);
    r->cutoff = f * in / r->low;
    r->half_width = ceil (ceil (32 / f) / 2) * r->low / in;
    r->beta = 9;
  } else {
    r->cutoff = 0.99;
    r->half_width = 6 / 0.99;
  }
  r->side = (gint64) (r->half_width * in / r->low) + 2;
  return r;
}

void
spec_reference_resampler_free (SpecReferenceResampler *r)
{
  for (guint i = 0; i < KEPT_FILTERS; i++)
    g_free (r->filters[i].weights);
  g_free (r);
}

static gdouble
bessel_i0 (gdouble x)
{
  gdouble sum = 1, term = 1;
  for (gint k = 1; term > 1e-14 * sum; k++) {
    term *= x * x / (4.0 * k * k);
    sum += term;
  }
  return sum;
}

/* NAN stands for an input that the filter does not reach. */
static gdouble
weigh (const SpecReferenceResampler *r, gdouble t, gdouble kaiser_peak)
{
  const gdouble u = t / r->half_width, angle = G_PI * r->cutoff * t;
  if (fabs (u) > 1 + 1e-14)
    return NAN;
  const gdouble window = r->beta > 0 ? bessel_i0 (r->beta * sqrt (MAX (1 - u * u, 0))) / kaiser_peak
                                     : pow (cos (G_PI * u / 2), 2);
  return r->low / r->input.rate * r->cutoff * (t == 0 ? 1 : sin (angle) / angle) * window;
}

static const gdouble *
find_weights (SpecReferenceResampler *r, gint64 offset)
{
  KeptFilter *filter = &r->filters[offset % (KEPT_FILTERS - 3)];
  if (!filter->weights || filter->offset != offset) {
    const gdouble kaiser_peak = bessel_i0 (r->beta);
    filter->offset = offset;
    filter->weights = g_renew (gdouble, filter->weights, 2 * r->side + 1);
    for (gint64 n = -r->side; n <= r->side; n++) {
      const gdouble t =
          (gdouble) (offset - n * r->rate) / (gdouble) r->rate / r->input.rate * r->low;
      filter->weights[n + r->side] = weigh (r, t, kaiser_peak);
    }
  }
  return filter->weights + r->side;
}

typedef gdouble (*SampleFunc) (SpecReferenceResampler *r, gint64 position, guint channel);

static inline gdouble
recall (
    SpecReferenceResampler *r, KeptSample *kept, SampleFunc compute, gint64 position, guint channel)
{
  const gint64 key = position * r->input.channels + channel + 1;
  KeptSample *place = &kept[key % KEPT_SAMPLES];
  if (place->key != key)
    *place = (KeptSample){key, compute (r, position, channel)};
  return place->value;
}

static gdouble
compute_input (SpecReferenceResampler *r, gint64 position, guint channel)
{
  return spec_signal_quantise (r->signal.at (&r->signal, position, channel), r->input.format);
}

static gdouble
compute_output (SpecReferenceResampler *r, gint64 position, guint channel)
{
  const gint64 within_second = position % r->rate * (gint64) r->input.rate;
  const gint64 centre = position / r->rate * (gint64) r->input.rate + within_second / r->rate;
  const gdouble *weights = find_weights (r, within_second % r->rate);
  gdouble sum = 0;
  for (gint64 n = MAX (-r->side, -centre); n <= r->side && centre + n < r->signal.length; n++) {
    if (!isnan (weights[n]))
      sum += weights[n] * recall (r, r->inputs, compute_input, centre + n, channel);
  }
  return sum;
}

static gdouble
resampled_at (const SpecSignal *signal, gint64 position, guint channel)
{
  SpecReferenceResampler *r = (SpecReferenceResampler *) signal->data;
  return recall (r, r->outputs, compute_output, position, channel);
}

SpecSignal
spec_reference_resampler_get_signal (SpecReferenceResampler *r)
{
  const gint64 in = r->input.rate, length = r->signal.length;
  return (SpecSignal){
      .at = resampled_at,
      .length = length / in * r->rate + (length % in * r->rate + in - 1) / in,
      .data = r,
  };
}
