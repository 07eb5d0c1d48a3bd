/* Chooses the ends of the colour bar, or of the level axis, that the user left open. */
#pragma once

#include "gst/view/history.h"
#include "gst/view/scene.h"

/* In dB, with `low` below `high`. */
typedef struct {
  gdouble low;
  gdouble high;
} SpecRange;

/* The levels that a picture has to show. */
typedef struct {
  SpecLevel peak;
  gdouble floor;  /* in dB */
  gdouble widest; /* the most dB that can be told apart */
} SpecSurvey;

/* From the noise floor to the peak of what `history` holds. */
SpecSurvey spec_range_survey_history (const SpecHistory *history);
/* From the lowest to the highest of a spectrum's lines. */
SpecSurvey spec_range_survey_traces (const SpecLevel *levels, gsize count);

SpecRange spec_range_choose (SpecSurvey survey, const SpecScene *scene);

/* The same for a moving picture. To keep it steady, this returns `shown` (which may be NULL) for as
 * long as that range suits the data. */
SpecRange spec_range_follow (SpecSurvey survey, const SpecScene *scene, const SpecRange *shown);
