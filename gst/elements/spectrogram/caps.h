/* The element's caps, and what they mean to the analysis. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/plan.h"

void spec_caps_add_pad_templates (GstElementClass *element_class);

/* The one rate that the input may have, or 0 if the element takes any. */
gint spec_caps_get_required_rate (const SpecSettings *settings);

/* The answer to a caps query on the sink pad. `filter` may be NULL. */
GstCaps *spec_caps_offer_input (GstPad *sinkpad, const SpecSettings *settings, GstCaps *filter);

gboolean spec_caps_read_input (const GstCaps *caps, SpecInput *input, GError **error);

GstCaps *spec_caps_describe_output (const SpecPlan *plan);
