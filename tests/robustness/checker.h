/* Holds output to the reference as it arrives, so that a stream of any length takes no memory.
 * Any thread may call. */
#pragma once

#include "tests/element/rig.h"

typedef struct {
  /* Set these before the first run. Every buffer's size, times and flags are checked either way. */
  guint sampled_rows; /* about this many of a run's rows, and its ends, are compared; 0 is all */
  gboolean keeps_all; /* values are compared only when the checker is cleared */

  GMutex lock;
  GQueue runs;
  GQueue kept;
  guint64 offset;
  gboolean is_lost; /* after one wrong buffer, the rest would only repeat it */
} SpecChecker;

/* The checker starts zeroed. */
void spec_checker_clear (SpecChecker *checker);

/* The run's rows must come after those of the runs before it. */
void spec_checker_expect (SpecChecker *checker, const SpecRigRun *run);

void spec_checker_take (SpecChecker *checker, GstBuffer *buffer);

void spec_checker_expect_complete (SpecChecker *checker);

/* After a flush or a stop: forgets the rows that have not come. */
void spec_checker_restart (SpecChecker *checker);
