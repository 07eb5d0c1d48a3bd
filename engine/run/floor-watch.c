#include "engine/run/floor-watch.h"

/* After each so many looks, one more value is skipped between two. */
#define LOOKS_FOR_EACH_STRIDE 256

static const SpecStage *
get_last_stage (const SpecPlan *plan)
{
  return spec_plan_stages_end (plan) - 1;
}

gboolean
spec_floor_watch_applies (const SpecPlan *plan)
{
  return plan->settings.scaling != SPEC_SCALING_NONE &&
      plan->settings.log_floor_mode == SPEC_FLOOR_CLAMP &&
      get_last_stage (plan)->kind == SPEC_STAGE_LOG && plan->output.type == SPEC_TYPE_FLOAT32;
}

gboolean
spec_floor_watch_add (SpecFloorWatch *self, const SpecPlan *plan, const float *values, gsize count)
{
  const float floor_level = get_last_stage (plan)->log.of_floor;
  guint64 index = self->to_skip;
  for (; index < count; index += 1 + self->looked_at++ / LOOKS_FOR_EACH_STRIDE)
    self->on_floor += values[index] <= floor_level;
  self->to_skip = index - count;
  return self->on_floor > 0 && 20 * self->on_floor >= self->looked_at;
}
