/* The list in the `percentiles` property. */
#pragma once

#include "gst/view/style.h"

typedef struct {
  guint count;
  gdouble percents[SPEC_MAX_PERCENTILES]; /* rising, and all different */
} SpecPercentiles;

/* Reads numbers from 0 to 100 with commas or spaces between them, in any order. GStreamer's
 * brackets may stand round them. Returns FALSE for any other text, and for too many numbers. */
gboolean spec_percentiles_parse (SpecPercentiles *percentiles, const char *text);
