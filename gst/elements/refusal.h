/* Says why the next element refuses a pad's caps, and what the user can do about it. */
#pragma once

#include <gst/gst.h>

/* The sentence that tells how to change a field of the caps. A list of these ends with a NULL
 * field, whose sentence serves for any field that is no property of the element either. */
typedef struct {
  const char *field;
  const char *remedy;
} SpecRemedy;

/* Posts an error if the source pad's peer cannot take its current caps, and returns whether it
 * has done so. */
gboolean spec_explain_refusal (GstPad *pad, const SpecRemedy *remedies);
