/* The time in a file's name. */
#pragma once

#include "io/reader/times.h"

typedef struct {
  SpecTime time;
  char format[40];    /* that reads it, if it was found without the user's */
  char prefix[32];    /* what comes before a usual time, which is often the recorder's name */
  gboolean is_unsure; /* the digits may also be another time, or none */
} SpecNameTime;

/* Whether the user's `format`, which may be NULL, is there and is not "none". */
gboolean spec_is_time_format (const char *format);

/* With a NULL `format`, the usual ways to write a time are tried. */
SpecNameTime spec_name_find_time (const char *path, const char *format);

/* Whether the time is in the day's first hour, as numbers such as 0001 and 000023 would be. */
gboolean spec_name_looks_numbered (const SpecNameTime *self);
