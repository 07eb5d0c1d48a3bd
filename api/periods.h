/* Cuts a recording at the multiples of a time on its clock, into periods that can be analysed apart
 * and in any order. Together they give the rows of average-time that one pass would give. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/run/clock.h"
#include "io/reader/reader.h"

typedef struct {
  gint64 number; /* as spec_series_find_period () counts */

  /* Its rows are those of the numbers from `first_number` to before `end_number`. So a row has a
   * place even if it turns up where no audio was expected. */
  gint64 first_number;
  gint64 end_number;

  /* The positions to read, which reach into the periods around it. */
  gint64 first;
  gint64 end;

  /* How one pass stands at `first`. */
  gint64 first_piece; /* the samples to the end of the piece that it reads */
  gint64 lag;         /* the time by which its rows are behind the recorder's clock */

  char digest[41]; /* changes if those samples, their times or their files do */
} SpecPeriod;

typedef struct {
  const char *location;
  const GArray *stretches; /* of the whole recording */
  gint64 first;            /* the part of it that is analysed */
  gint64 end;
  const SpecPlan *plan;
  gint64 batch_frames;  /* of the stream */
  gint64 piece_samples; /* each stretch is read in pieces of so many */
} SpecSurvey;

/* Returns a SpecPeriod for each that has audio, in the clock's order. */
GPtrArray *spec_list_periods (const SpecSurvey *survey, guint64 split_time);
