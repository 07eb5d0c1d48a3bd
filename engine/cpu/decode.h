/* The decode stage, with stream pre-emphasis and padding: from a segment's bytes to floats. */
#pragma once

#include "engine/backend/job.h"
#include "engine/cpu/kernel.h"

/* Returns `count` samples of an output channel from run position `start`, which may lie outside the
 * run. They are the segment's own where those serve as they are, else written to `room`. If the
 * plan resamples, `segment` is from spec_cpu_resample (). */
const float *spec_cpu_decode (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, gsize count, float *room);

/* The same for the resampler, which reads the input as it is, with zeros around what the segment
 * holds. */
const float *spec_cpu_decode_input (const SpecPlan *plan, const SpecSegment *segment, guint channel,
    gint64 start, gsize count, float *room);

/* The bytes that hold whatever the segment has of a channel's run positions from `start` to `end`.
 */
SpecByteRange spec_cpu_locate (
    const SpecPlan *plan, const SpecSegment *segment, guint channel, gint64 start, gint64 end);
