/* The time in a file's name. */
#pragma once

#include "io/reader/times.h"

typedef struct {
  SpecTime time;
  guint offset; /* in the name, which often has the recorder's before it; 0 if in a folder's */
  gboolean is_fraction_sure; /* it has a fraction, and that is no other number */

  /* The rest is only set for a time that was found without the user's format. */
  char format[64];         /* that reads it */
  char format_ending[32];  /* that goes on to read its fraction and its zone */
  gboolean is_unsure;      /* the digits may also be another time, or none */
  gboolean needs_folder;   /* IDs look the same, so it is none unless the files beside it agree */
  gboolean is_vague;       /* it is only a part of a time, or weakly hints at one */
  gboolean has_number;     /* the name has four digits or more, whether they are a time or not */
  gboolean looks_numbered; /* as 0001 and 000023 do, which would be in the day's first hour */
  gint64 fraction_unit;    /* what the last digit of its fraction is worth, or 0 if it has none */
  gboolean is_decimal;     /* the fraction has a point, and three digits or more */
  gint64 signed_number;    /* that follows it and could be a counter, or 0 */
  gboolean is_zone_unsure; /* what follows may be a zone or not; `time` has the likelier reading */
} SpecNameTime;

/* Whether the user's `format`, which may be NULL, is there and is not "none". */
gboolean spec_is_time_format (const char *format);

/* The format to offer to the user for such names. Free it. */
char *spec_name_time_offer_format (const SpecNameTime *self);

/* With a NULL `format`, the usual ways to write a time are tried, also with the date in the
 * name of a folder. */
SpecNameTime spec_name_find_time (const char *path, const char *format);
