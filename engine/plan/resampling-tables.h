/* Makes the tables that polyphase.h describes. Sizes are known before anything is allocated, so
 * that a back end can hold them against its memory limit. */
#pragma once

#include "engine/plan/polyphase.h"
#include "engine/plan/resampling.h"

/* What a back end asks of a polyphase table. */
typedef struct {
  /* Groups start on a multiple of this, and `columns` is one. Above 1, `pitch` is an odd multiple
   * of it, so that neighbouring periods fall into different banks of shared memory. */
  guint alignment;
  guint longest_period; /* in inputs; one turn of the ratio may be longer */
} SpecPolyphaseRules;

/* FALSE if the table would be too large to pay. */
gboolean spec_polyphase_lay_out (
    const SpecResampling *resampling, SpecPolyphaseRules rules, SpecPolyphase *shape);

static inline gsize
spec_polyphase_count_weights (const SpecPolyphase *shape)
{
  return (gsize) shape->groups * shape->columns * SPEC_POLYPHASE_GROUP;
}

/* The floats of laid-out input that `periods` neighbouring periods read. */
static inline gsize
spec_polyphase_count_inputs (const SpecPolyphase *shape, guint periods)
{
  return (gsize) (periods - 1) * shape->pitch + shape->width;
}

/* `weights` is [groups][columns][SPEC_POLYPHASE_GROUP]. `starts` gets, for each group, where its
 * first column lies in a period's laid-out input. */
void spec_polyphase_fill (const SpecResampling *resampling, SpecPolyphaseRules rules,
    const SpecPolyphase *shape, float *weights, guint32 *starts);

guint spec_cubics_count_pieces (const SpecResampling *resampling);

/* The floats from one piece, one term and one tap of a table of cubics to the next. */
typedef struct {
  gsize piece;
  gsize term;
  gsize tap;
} SpecCubicStrides;

/* Term k is the factor of the phase's k-th power. */
void spec_cubics_fill (const SpecResampling *resampling, SpecCubicStrides strides, float *table);
