/* The property test's random choices that need no thread: properties, runs, buffers and events. */
#pragma once

#include "tests/robustness/driver.h"

/* Both ends included. */
#define BETWEEN(random, low, high) g_rand_int_range (random, low, (high) + 1)
#define ONE_IN(random, chances) (BETWEEN (random, 1, chances) == 1)
#define PICK(random, array) (array)[BETWEEN (random, 0, G_N_ELEMENTS (array) - 1)]

/* `backend` may be NULL. */
SpecDriver *spec_draw_driver (GRand *random, const char *backend);

/* Pushes a few runs, divided in every way that ends one, with events that end none among their
 * buffers. Returns FALSE as soon as anything is refused. */
gboolean spec_draw_runs (GRand *random, SpecDriver *driver);
