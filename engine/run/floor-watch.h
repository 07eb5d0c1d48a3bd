/* Notices when the floor of the logarithm hides a good part of a stream's levels. */
#pragma once

#include "engine/plan/plan.h"

/* For a user who has not set log-floor. It is a format for spec_message (). */
#define SPEC_FLOOR_WARNING                                                                         \
  "Many levels are below the default {log-floor} of 1e-10, and read as that floor. Set "           \
  "{log-floor}=1e-30 to see them, or {log-floor}=1e-10 to keep the floor without this warning."

/* Start from all zeros. */
typedef struct {
  guint64 looked_at;
  guint64 on_floor;
  guint64 to_skip; /* before the next value to look at */
} SpecFloorWatch;

/* Whether the plan gives levels in a unit, whose floor can be seen in its output. */
gboolean spec_floor_watch_applies (const SpecPlan *plan);

/* Takes the next `count` output values, and returns whether a twentieth of all so far lie on the
 * floor. It looks at ever fewer of them, so that a long stream pays nothing. */
gboolean spec_floor_watch_add (
    SpecFloorWatch *self, const SpecPlan *plan, const void *values, gsize count);
