/* What the seeded tests of arrays and of streams share. */
#pragma once

#include "api/analyzer.h"

#define PICK(random, ...)                                                                          \
  pick (random, (const char *const[]){__VA_ARGS__},                                                \
      G_N_ELEMENTS (((const char *const[]){__VA_ARGS__})))

const char *pick (GRand *random, const char *const *choices, guint count);
gboolean one_in (GRand *random, gint count);

/* Settings are words like " fft-size=64", each with a space before it. The rate is 16000. */
char *draw_settings (GRand *random);
char *draw_pairs (GRand *random, const char *analysis);
char *draw_clips (GRand *random, const char *analysis);
GpuSpectrogramAnalyzer *make_analyzer (const char *text, const char *backend);

float read_value (const GpuSpectrogramShape *shape, const void *values, gsize i);

/* No bytes are NULL. Downloading also frees the device memory. */
void *upload (const void *bytes, gsize size);
void download (void *bytes, void *memory, gsize size);
