#include "engine/run/floor-watch.h"

#include "engine/plan/half.h"

/* After each so many looks, one more value is skipped between two. */
#define LOOKS_FOR_EACH_STRIDE 256

/* The last stage that changes values by more than rounding. */
static const SpecStage *
get_last_stage (const SpecPlan *plan)
{
  return spec_plan_stages_end (plan) - (plan->output.type == SPEC_TYPE_FLOAT16 ? 2 : 1);
}

gboolean
spec_floor_watch_applies (const SpecPlan *plan)
{
  return plan->settings.scaling != SPEC_SCALING_NONE &&
      plan->settings.log_floor_mode == SPEC_FLOOR_CLAMP &&
      get_last_stage (plan)->kind == SPEC_STAGE_LOG;
}

gboolean
spec_floor_watch_add (SpecFloorWatch *self, const SpecPlan *plan, const void *values, gsize count)
{
  const float floor_level = get_last_stage (plan)->log.of_floor;
  const SpecHalf half_floor = spec_half_from_float (floor_level);
  guint64 index = self->to_skip;
  for (; index < count; index += 1 + self->looked_at++ / LOOKS_FOR_EACH_STRIDE)
    self->on_floor += plan->output.type == SPEC_TYPE_FLOAT16
        ? ((const SpecHalf *) values)[index] == half_floor
        : ((const float *) values)[index] <= floor_level;
  self->to_skip = index - count;
  return self->on_floor > 0 && 20 * self->on_floor >= self->looked_at;
}
