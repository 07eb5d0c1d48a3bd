/* Reads times from text, and counts with them. A time is in nanoseconds since 1970, and
 * SPEC_NO_UTC where there is none. */
#pragma once

#include "engine/base/arithmetic.h"
#include "io/reader/reader.h"

#define SPEC_MINUTE (60 * SPEC_SECOND)
#define SPEC_HOUR (60 * SPEC_MINUTE)
#define SPEC_DAY (24 * SPEC_HOUR)
#define SPEC_YEAR (365 * SPEC_DAY)

/* Times with a fraction of a second may waver by this much, and a recorder's count of samples may
 * drift from its clock by this share. */
#define SPEC_LARGEST_WAVER (20 * SPEC_MILLISECOND)
#define SPEC_LARGEST_DRIFT 2e-4

typedef struct {
  gint64 time;
  gboolean is_local; /* no zone was named, so the time is read as if it were UTC */
  gint64 zone;       /* how far the clock that showed it was ahead of UTC */
} SpecTime;

#define SPEC_TIME_NOT_FOUND ((SpecTime){.time = SPEC_NO_UTC})

/* Checks a user's format. It may hold %Y %y %m %b %d %j %H %I %p %M %S %f %s %X %z %* and %%. */
gboolean spec_time_format_check (const char *format, GError **error);

/* The first time in `text` that fits `format`, with no other digit directly before or after.
 * `start`, unless it is NULL, is set to where that time is. */
SpecTime spec_time_find (const char *text, const char *format, const char **start);

/* The same, but only at the start of `text`. */
SpecTime spec_time_parse (const char *text, const char *format);

/* Whether clocks anywhere are that far ahead of UTC, or were in this century. */
gboolean spec_is_real_zone (gint64 zone);

/* Reads a zone such as Z, +1, -03:30, +05_30 or +0530, and moves `text` past it. */
gboolean spec_zone_take (const char **text, gint64 *zone);

/* The same for a zone's abbreviation, such as CEST or PDT, that has one usual meaning. */
gboolean spec_zone_word_take (const char **text, gint64 *zone);

/* Reads a month's English name, whole or short, and moves `text` past it. */
gboolean spec_month_take (const char **text, gint64 *month);

/* Reads AM or PM, after a space or none, and moves `text` past it. An `hour` from 1 to 12 becomes
 * that of the 24-hour clock. */
gboolean spec_half_day_take (const char **text, gint64 *hour);

/* A time such as 2024-03-29T03:58:01.25+04:00. */
SpecTime spec_time_from_iso8601 (const char *text);

/* These give SPEC_NO_UTC for SPEC_NO_UTC, and on overflow. */
gint64 spec_utc_add (gint64 utc, gint64 nanoseconds);
gint64 spec_utc_add_samples (gint64 utc, gint64 samples, double rate);
