/* The element's properties. */
#pragma once

#include "engine/plan/settings.h"
#include "gst/elements/spectrogram/report.h"

/* Guarded by the element's object lock. */
typedef struct {
  SpecOptions options;
  SpecChoices choices;
  SpecChoices committed; /* never halfway through one g_object_set () */
  gint changed;          /* atomic: since the last spec_properties_take () */
} SpecProperties;

void spec_properties_install (GObjectClass *klass);
void spec_properties_init (SpecProperties *self);

/* The object lock must be held for the rest. */
void spec_properties_set (SpecProperties *self, guint id, const GValue *value);
void spec_properties_get (
    const SpecProperties *self, const SpecReport *report, guint id, GValue *value);

/* Offers what was set so far to the stream, as one change. */
void spec_properties_commit (SpecProperties *self);

void spec_properties_take (SpecProperties *self, SpecSettings *settings, SpecOptions *options);
