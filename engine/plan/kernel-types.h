/* What plans and jobs share with the CUDA kernels, which cannot use GLib. */
#pragma once

#include <stdint.h>

#include "engine/plan/half.h"

/* A job's segments travel as the arguments of one kernel launch, which may take 4 KiB. */
#define SPEC_MAX_SEGMENTS 32

/* A GPU averages a group in parts. A thread adds up at most this many frames in float32, and
 * another kernel merges the parts in float64. */
#define SPEC_PART_FRAMES 16

/* Both modes of power-floor are one formula, in which a NaN fails the comparison and so stays NaN:
 *
 *   magnitude = sqrt (power < least ? least : power + addend) */
typedef struct {
  float least;
  float addend;
} SpecPowerFloor;

/* For remove-trend. Sample n of a window has the place `first + n * step`. The places add up to 0,
 * so the least-squares line is `mean + slope * place`, and these factors turn the sum of the
 * samples into the mean, and the sum of each times its place into the slope. `step` is a power of
 * two that keeps every place below 1, and exact in a float. */
typedef struct {
  float first, step;
  double by_count, by_squares;
} SpecTrendFit;

/* One band of a filterbank. It weighs `count` neighbouring bins of the stage's input. `count` is at
 * least 1: an empty band has one weight of zero, so that a frame's NaN reaches it. */
typedef struct {
  uint32_t first_bin;
  uint32_t count;
  uint32_t first_weight;
} SpecFilter;

/* Back ends resample with one of two tables, which resampling.h makes. */

#define SPEC_POLYPHASE_GROUP 16

/* Where the rates have a small ratio, such as 441 to 160, the phases soon repeat, and resampling is
 * a matrix product. A run is cut into periods, which all use the same weights. A period's outputs
 * come in groups of SPEC_POLYPHASE_GROUP, which read the same `columns` inputs. Each output has
 * weights of 0 for those inputs that it does not reach.
 *
 * A back end lays the input out with `pitch` floats for each period, starting `lead` samples before
 * a period does. Any floats between `period_inputs` and `pitch` are zeros. */
typedef struct {
  uint32_t period_outputs;
  uint32_t period_inputs;
  uint32_t lead;
  uint32_t pitch;
  uint32_t groups;
  uint32_t columns;
  uint32_t width; /* the floats of laid-out input that one period reads */
} SpecPolyphase;

/* For any other ratio, the phases are cut into equal pieces. Within a piece each weight is a cubic
 * in the phase, which runs from -1/2 to 1/2 there. */
#define SPEC_CUBIC_TERMS 4

typedef struct {
  uint32_t up;
  uint32_t down;
  uint32_t taps;
  uint32_t last_full_phase; /* later phases have one tap less */
  uint32_t pieces;
  double pieces_a_tick;
} SpecCubics;

/* The weights of one output: how many there are, and where their cubics are evaluated. */
typedef struct {
  uint32_t count;
  uint32_t piece;
  float within;
} SpecCubicTaps;

SPEC_INLINE SpecCubicTaps
spec_cubics_find_taps (const SpecCubics *cubics, uint32_t phase)
{
  const double place = phase * cubics->pieces_a_tick;
  const uint32_t piece = (uint32_t) place;
  const SpecCubicTaps taps = {
      cubics->taps - (phase > cubics->last_full_phase), piece, (float) (place - piece - 0.5)};
  return taps;
}
