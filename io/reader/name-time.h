/* The time in a file's name. */
#pragma once

#include "io/reader/times.h"

typedef struct {
  SpecTime time;
  guint offset; /* in the path; what the name has before it is often the recorder's name */
  gboolean is_fraction_sure; /* it has a fraction, and that is no other number */

  /* The rest is only set for a time that was found without the user's format. */
  char format[32];         /* that reads it */
  gboolean is_unsure;      /* the digits may also be another time, or none */
  gint64 fraction_unit;    /* what the last digit of its fraction is worth, or 0 if it has none */
  gboolean is_decimal;     /* the fraction has a point, and three digits or more */
  gint64 signed_number;    /* that follows it and could be a counter, or 0 */
  gboolean is_zone_unsure; /* what follows may be a zone or not; `time` has the likelier reading */
} SpecNameTime;

/* Whether the user's `format`, which may be NULL, is there and is not "none". */
gboolean spec_is_time_format (const char *format);

/* With a NULL `format`, the usual ways to write a time are tried. */
SpecNameTime spec_name_find_time (const char *path, const char *format);

/* Whether the time is in the day's first hour, as numbers such as 0001 and 000023 would be. */
gboolean spec_name_looks_numbered (const SpecNameTime *self);
