#include "cli/reading.h"

#include "cli/options.h"

static char *time_format;
static gdouble utc_offset;
static gint sample_rate;
static char *raw_format;

const GOptionEntry spec_reading_options[] = {
    {"time-format", 0, 0, G_OPTION_ARG_STRING, &time_format,
        "How a file's name tells its start, such as %Y%m%d_%H%M%S", "FORMAT"},
    {"utc-offset", 0, 0, G_OPTION_ARG_DOUBLE, &utc_offset,
        "The recorder's clock is this far ahead of UTC", "HOURS"},
    {"sample-rate", 0, 0, G_OPTION_ARG_INT, &sample_rate, "The rate of input without a header",
        "HZ"},
    {"raw-format", 0, 0, G_OPTION_ARG_STRING, &raw_format,
        "The samples of input without a header: cu8, cs8, cs16 or cf32", "FORMAT"},
    {0},
};

gboolean
spec_reading_get_options (SpecReaderOptions *options, GError **error)
{
  if (sample_rate < 0)
    return spec_refuse_usage (error, "--sample-rate takes a positive number of Hz.");
  if (!(utc_offset >= -24 && utc_offset <= 24))
    return spec_refuse_usage (error, "--utc-offset takes hours, from -24 to 24.");
  *options = (SpecReaderOptions){.time_format = time_format,
      .utc_offset = utc_offset,
      .raw_format = raw_format,
      .sample_rate = sample_rate};
  return TRUE;
}
