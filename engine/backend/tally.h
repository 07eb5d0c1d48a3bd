/* Tallying adds the frames of many rows to each row's own average. Kernels include this too, so it
 * uses no GLib. */
#pragma once

#include "engine/plan/framing.h"

/* What is added for neighbouring rows: perhaps each one's last frame of the time before, and then
 * `frames` new ones. A tally either closes its averages, or leaves them open and keeps the frame
 * behind those as the last. A frame waits like that because the signal's end may change the average
 * that it counts for. */
typedef struct {
  uint32_t end_row; /* these count through a list: it has the rows from the previous tally's on */
  uint32_t first_row;
  uint32_t first_frame; /* the first row's, among the new frames */
  uint32_t stride;      /* frames from one row to the next */
  uint32_t frames;
  SpecTrim trim; /* of all that is added here */
  float weight;  /* of the whole average, if it closes */
  uint16_t takes_last;
  uint16_t starts; /* the totals hold nothing of this average */
} SpecTally;

/* Where the rows lie. Each array is packed, and a frame has `values` numbers. */
typedef struct {
  const float *frames;
  float *last_frames;
  double *totals; /* sums or maxima */
  float *means;   /* one for each row of the list; NULL where the averages stay open */
  uint32_t values;
  bool takes_maximum;
} SpecTallyRows;
