#include "gst/elements/spectrogram/properties.h"

#include "gst/elements/spectrogram/debug.h"

enum {
  PROP_ACTIVE_BACKEND = SPEC_FIRST_OWN_PROPERTY,
  PROP_STATS,
};

/* GObject's queue of notifications is finite, and an application may keep it frozen. */
#define MOST_TOKENS 1000

void
spec_properties_install (GObjectClass *klass)
{
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  spec_properties_install_group (klass, SPEC_GROUP_ANALYSIS);
  spec_properties_install_group (klass, SPEC_GROUP_RUNNING);
  g_object_class_install_property (klass, PROP_ACTIVE_BACKEND,
      g_param_spec_string ("active-backend", "Active back end",
          "The back end in use: fused, cufft or cpu (NULL until caps arrive)", NULL, read_only));
  g_object_class_install_property (klass, PROP_STATS,
      g_param_spec_boxed ("stats", "Statistics",
          "Frames, batches, bytes of memory held, fall-backs, and why this back end runs",
          GST_TYPE_STRUCTURE, read_only));
}

void
spec_properties_init (SpecProperties *self)
{
  *self = (SpecProperties){.options = spec_default_options};
}

void
spec_properties_clear (SpecProperties *self)
{
  spec_choices_clear (&self->choices);
  spec_choices_clear (&self->committed);
}

/* GObject holds notifications back until no thread is inside a g_object_set (). So each change of a
 * setting queues a token of its own among them, and once every token has come back, no call is half
 * done. The properties' own notifications cannot show that, because repeated ones are merged. */
static void
send_token (GstElement *element)
{
  GParamSpec *token = g_param_spec_pointer ("token", NULL, NULL, G_PARAM_READABLE);
  g_object_notify_by_pspec (G_OBJECT (element), g_param_spec_ref_sink (token));
}

/* `value` is NULL to unset the setting. */
static void
change_setting (SpecProperties *self, GstElement *element, guint index, const GValue *value)
{
  GST_OBJECT_LOCK (element);
  if (value)
    spec_properties_set_choice (&self->choices, index + 1, value);
  else
    spec_choices_unset (&self->choices, index);
  const gboolean sends_token = self->tokens_out < MOST_TOKENS;
  self->tokens_out += sends_token;
  self->owes_token |= !sends_token;
  GST_OBJECT_UNLOCK (element);

  GST_DEBUG_OBJECT (element, "%s was %s", spec_setting_name (index), value ? "set" : "unset");
  if (sends_token)
    send_token (element);
}

static void
commit (SpecProperties *self)
{
  spec_choices_copy (&self->committed, &self->choices);
  self->changed = TRUE;
}

guint
spec_properties_end_changes (
    SpecProperties *self, GstElement *element, GParamSpec **pspecs, guint count)
{
  guint kept = 0;
  for (guint i = 0; i < count; i++) {
    if (pspecs[i]->owner_type)
      pspecs[kept++] = pspecs[i];
    else
      g_param_spec_unref (pspecs[i]);
  }
  if (kept == count)
    return kept;

  GST_OBJECT_LOCK (element);
  const gboolean sends_token = self->owes_token;
  self->owes_token = FALSE;
  self->tokens_out = self->tokens_out + sends_token - (count - kept);
  if (self->tokens_out == 0)
    commit (self);
  GST_OBJECT_UNLOCK (element);
  if (sends_token)
    send_token (element);
  return kept;
}

void
spec_properties_set (SpecProperties *self, GstElement *element, guint id, const GValue *value)
{
  if (spec_setting_group (id - 1) == SPEC_GROUP_ANALYSIS) {
    change_setting (self, element, id - 1, value);
    return;
  }
  SpecAllSettings settings;
  GST_OBJECT_LOCK (element);
  spec_properties_set_choice (&self->choices, id, value);
  spec_choices_resolve_all (&self->choices, &settings);
  const gboolean latency_changed = settings.options.max_latency != self->options.max_latency &&
      GST_STATE (element) > GST_STATE_READY;
  self->options = settings.options;
  self->changed = TRUE;
  GST_OBJECT_UNLOCK (element);
  if (latency_changed)
    gst_element_post_message (element, gst_message_new_latency (GST_OBJECT (element)));
}

gboolean
spec_properties_unset (SpecProperties *self, GstElement *element, const char *name)
{
  GObject *object = G_OBJECT (element);
  GParamSpec *pspec =
      name ? g_object_class_find_property (G_OBJECT_GET_CLASS (object), name) : NULL;
  if (!pspec || pspec->owner_type != G_OBJECT_TYPE (object) || !(pspec->flags & G_PARAM_WRITABLE))
    return FALSE;

  const gint index = spec_setting_find (pspec->name);
  if (spec_setting_group (index) != SPEC_GROUP_ANALYSIS) {
    g_object_set_property (object, pspec->name, g_param_spec_get_default_value (pspec));
  } else {
    change_setting (self, element, index, NULL);
    g_object_notify_by_pspec (object, pspec);
  }
  return TRUE;
}

void
spec_properties_get (const SpecProperties *self, const SpecReport *report, guint id, GValue *value)
{
  if (id == PROP_ACTIVE_BACKEND)
    g_value_set_static_string (value, report->stats.backend);
  else if (id == PROP_STATS)
    g_value_take_boxed (value, spec_report_get_stats (report));
  else
    spec_properties_get_choice (&self->choices, id, value);
}

void
spec_properties_commit_if_valid (SpecProperties *self)
{
  SpecSettings settings;
  spec_choices_resolve (&self->choices, &settings);
  if (self->tokens_out > 0 && spec_settings_check (&settings, NULL))
    commit (self);
}

void
spec_properties_copy_settings (const SpecProperties *self, SpecSettings *settings)
{
  SpecSettings borrowed;
  spec_choices_resolve (&self->committed, &borrowed);
  spec_settings_copy (settings, &borrowed);
}

void
spec_properties_take (SpecProperties *self, SpecSettings *settings, SpecOptions *options)
{
  self->changed = FALSE;
  spec_properties_copy_settings (self, settings);
  *options = self->options;
}
