/* The robustness program's cases. A failed expectation, on any thread, is noted and the case goes
 * on, so that it always gives the card back and one log shows every failure. */
#pragma once

#include <gst/gst.h>

#include "tests/support/environment.h"

#define MIB ((gint64) 1 << 20)
#define IN_MIB(bytes) ((gdouble) (bytes) / MIB)

void add_card_cases (void);
void add_churn_cases (void);
void add_fault_cases (void);
void add_limit_cases (void);
void add_long_cases (void);
void add_property_cases (void);
void add_stream_cases (void);

/* The case also fails if it leaves any of the GPU's memory or handles behind. */
void spec_add_case (GTestDataFunc function, gconstpointer data, const char *path_format, ...)
    G_GNUC_PRINTF (3, 4);

/* Names what is being tried, for failures. Staying at one thing for minutes counts as a hang. */
void spec_doing (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Returns `holds`. */
gboolean spec_expect (gboolean holds, const char *format, ...) G_GNUC_PRINTF (2, 3);

gboolean spec_case_has_failed (void);

/* In the thorough run, cases have their full size. */
#define SIZED(small, full) (spec_test_is_thorough () ? (full) : (small))

static inline gboolean
spec_on_real_gpu (void)
{
  return spec_test_on_gpu () && !spec_test_on_double ();
}

static inline gdouble
spec_seconds_since (gint64 monotonic_time)
{
  return (gdouble) (g_get_monotonic_time () - monotonic_time) / G_USEC_PER_SEC;
}
