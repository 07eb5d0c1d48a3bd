/* The fields that describe a plan's output. They are the element's caps, and the member "settings"
 * of a result's JSON file. */
#pragma once

#include "engine/clip/format.h"
#include "engine/plan/description.h"
#include "engine/plan/plan.h"

/* `value` holds a gint, a guint64, a double, a boolean or a string of valid UTF-8. */
typedef void (*SpecFieldFunc) (const char *name, const GValue *value, gpointer data);

SpecFrameDescription spec_plan_describe_frames (const SpecPlan *plan);

/* "framerate" is a string, such as "125/2". */
void spec_plan_foreach_field (const SpecPlan *plan, SpecFieldFunc func, gpointer data);

/* The same for the member "clip", and for the event of spectrogramclip. */
void spec_clip_format_foreach_field (
    const SpecClipFormat *format, SpecFieldFunc func, gpointer data);
