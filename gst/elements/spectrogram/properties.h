/* The element's properties. */
#pragma once

#include "gst/elements/properties.h"
#include "gst/elements/spectrogram/report.h"

/* Guarded by the element's object lock. */
typedef struct {
  SpecOptions options;
  SpecChoices choices;
  SpecChoices committed; /* what the stream may take: never half of one g_object_set () */
  guint tokens_out;      /* one for each change to `choices` by a call that may not have ended */
  gboolean owes_token;   /* a change got none, because too many were out */
  gboolean changed;      /* since the last spec_properties_take () */
} SpecProperties;

void spec_properties_install (GObjectClass *klass);
void spec_properties_init (SpecProperties *self);
void spec_properties_clear (SpecProperties *self);

/* These three take the element's object lock themselves. The first is for set_property (). */
void spec_properties_set (SpecProperties *self, GstElement *element, guint id, const GValue *value);

/* Makes a property count as never set. Returns FALSE if there is no such writable property. */
gboolean spec_properties_unset (SpecProperties *self, GstElement *element, const char *name);

/* For dispatch_properties_changed (). Commits the choices if no call is still changing them, and
 * leaves in `pspecs` those that are to be announced. Returns how many they are. */
guint spec_properties_end_changes (
    SpecProperties *self, GstElement *element, GParamSpec **pspecs, guint count);

/* The object lock must be held for the rest. */
void spec_properties_get (
    const SpecProperties *self, const SpecReport *report, guint id, GValue *value);

/* Commits valid choices even while an application has frozen the element's notifications. */
void spec_properties_commit_if_valid (SpecProperties *self);

/* `settings` becomes a copy that owns its tables. */
void spec_properties_copy_settings (const SpecProperties *self, SpecSettings *settings);
void spec_properties_take (SpecProperties *self, SpecSettings *settings, SpecOptions *options);
