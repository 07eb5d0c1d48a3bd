/* Chooses the ends of the colour bar that the user left open. */
#pragma once

#include "gst/view/history.h"

/* In dB, with `low` below `high`. */
typedef struct {
  gdouble low;
  gdouble high;
} SpecRange;

/* From the noise floor to the peak of what `history` holds. */
SpecRange spec_levels_choose (const SpecHistory *history, const SpecStyle *style);

/* The same for a moving picture. To keep the colours steady, it returns `shown` (which may be NULL)
 * for as long as that range suits the data. */
SpecRange spec_levels_follow (
    const SpecHistory *history, const SpecStyle *style, const SpecRange *shown);
