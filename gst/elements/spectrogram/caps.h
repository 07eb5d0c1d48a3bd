/* The element's caps, and what they mean to the analysis. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/plan.h"

void spec_caps_add_pad_templates (GstElementClass *element_class);

/* The answer to a caps query on the sink pad; `rate` is the property, and `filter` may be NULL. */
GstCaps *spec_caps_offer_input (GstPad *sinkpad, gint rate, GstCaps *filter);

gboolean spec_caps_read_input (const GstCaps *caps, SpecInput *input, GError **error);

GstCaps *spec_caps_describe_output (const SpecPlan *plan);
