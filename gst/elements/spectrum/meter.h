/* Turns audio into the mean magnitudes and phases of each interval. Windows wait to be transformed
 * together, but no longer than until their interval has ended. */
#pragma once

#include <gst/audio/audio.h>

/* What a meter is made for. */
typedef struct {
  guint bands;
  GstClockTime interval;
  gboolean separates_channels;
} SpecMeterShape;

/* What may change from one buffer to the next. */
typedef struct {
  gint threshold; /* in dB */
  gboolean with_phases;
} SpecMeterOptions;

/* The means of one interval. The arrays are [channels][bands]. */
typedef struct {
  GstClockTime timestamp;
  guint channels;
  const float *magnitudes;
  const float *phases; /* NULL unless they were asked for */
} SpecReading;

typedef void (*SpecReadingFunc) (const SpecReading *reading, gpointer data);

typedef struct SpecMeter SpecMeter;

SpecMeter *spec_meter_new (const GstAudioInfo *audio, SpecMeterShape shape, SpecReadingFunc report,
    gpointer data, GError **error);
void spec_meter_free (SpecMeter *self);

/* Drops the interval that has begun. */
void spec_meter_restart (SpecMeter *self);

/* Reports each interval that ends within these samples. After an error, only freeing may follow. */
gboolean spec_meter_add (SpecMeter *self, const guint8 *samples, gsize count,
    GstClockTime timestamp, SpecMeterOptions options, GError **error);
