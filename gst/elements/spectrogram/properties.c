/* The properties, and when the stream may take a change of them. */
#include "gst/elements/spectrogram/private.h"

/* GObject's queue of notifications is finite, and an application may keep it frozen. */
#define MOST_TOKENS 1000

/* GObject holds notifications back until no thread is inside a g_object_set (). So each change of a
 * setting queues a token of its own among them, and once every token has come back, no call is half
 * done. The properties' own notifications cannot show that, because repeated ones are merged. */
static void
send_token (GstGpuSpectrogram *self)
{
  GParamSpec *token = g_param_spec_pointer ("token", NULL, NULL, G_PARAM_READABLE);
  g_object_notify_by_pspec (G_OBJECT (self), g_param_spec_ref_sink (token));
}

/* `value` is NULL to unset the setting. */
static void
change_setting (GstGpuSpectrogram *self, guint index, const GValue *value)
{
  GST_OBJECT_LOCK (self);
  if (value)
    spec_properties_set_choice (&self->properties.choices, index + 1, value);
  else
    spec_choices_unset (&self->properties.choices, index);
  const gboolean sends_token = self->properties.tokens_out < MOST_TOKENS;
  self->properties.tokens_out += sends_token;
  self->properties.owes_token |= !sends_token;
  GST_OBJECT_UNLOCK (self);

  GST_DEBUG_OBJECT (self, "%s was %s", spec_setting_name (index), value ? "set" : "unset");
  if (sends_token)
    send_token (self);
}

static void
commit (GstGpuSpectrogram *self)
{
  spec_choices_copy (&self->properties.committed, &self->properties.choices);
  self->properties.changed = TRUE;
}

/* Commits the choices if no call is still changing them, and leaves in `pspecs` those that are to
 * be announced. Returns how many they are. */
static guint
end_changes (GstGpuSpectrogram *self, GParamSpec **pspecs, guint count)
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

  GST_OBJECT_LOCK (self);
  const gboolean sends_token = self->properties.owes_token;
  self->properties.owes_token = FALSE;
  self->properties.tokens_out = self->properties.tokens_out + sends_token - (count - kept);
  if (self->properties.tokens_out == 0)
    commit (self);
  GST_OBJECT_UNLOCK (self);
  if (sends_token)
    send_token (self);
  return kept;
}

/* Settings are committed here, so that the stream never sees a new fft-size beside the old
 * window-size of the same g_object_set (). */
static void
dispatch_properties_changed (GObject *object, guint count, GParamSpec **pspecs)
{
  GObjectClass *parent_class = g_type_class_peek (GST_TYPE_ELEMENT);
  count = end_changes (GST_GPU_SPECTROGRAM (object), pspecs, count);
  if (count > 0)
    parent_class->dispatch_properties_changed (object, count, pspecs);
}

static void
set_property (GObject *object, guint id, const GValue *value, GParamSpec *pspec)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (object);
  if (spec_setting_group (id - 1) == SPEC_GROUP_ANALYSIS) {
    change_setting (self, id - 1, value);
    return;
  }
  SpecAllSettings settings;
  GST_OBJECT_LOCK (self);
  spec_properties_set_choice (&self->properties.choices, id, value);
  spec_choices_resolve_all (&self->properties.choices, &settings);
  const gboolean latency_changed =
      settings.options.max_latency != self->properties.options.max_latency &&
      GST_STATE (self) > GST_STATE_READY;
  self->properties.options = settings.options;
  self->properties.changed = TRUE;
  GST_OBJECT_UNLOCK (self);
  if (latency_changed)
    gst_element_post_message (GST_ELEMENT (self), gst_message_new_latency (GST_OBJECT (self)));
}

gboolean
spec_properties_unset (GstGpuSpectrogram *self, const char *name)
{
  GObject *object = G_OBJECT (self);
  GParamSpec *pspec =
      name ? g_object_class_find_property (G_OBJECT_GET_CLASS (object), name) : NULL;
  if (!pspec || pspec->owner_type != G_OBJECT_TYPE (object) || !(pspec->flags & G_PARAM_WRITABLE))
    return FALSE;

  const gint index = spec_setting_find (pspec->name);
  if (spec_setting_group (index) != SPEC_GROUP_ANALYSIS) {
    g_object_set_property (object, pspec->name, g_param_spec_get_default_value (pspec));
  } else {
    change_setting (self, index, NULL);
    g_object_notify_by_pspec (object, pspec);
  }
  return TRUE;
}

static void
get_property (GObject *object, guint id, GValue *value, GParamSpec *pspec)
{
  GstGpuSpectrogram *self = GST_GPU_SPECTROGRAM (object);
  spec_report_get_property (&self->report, &self->properties.choices, id, value);
}

void
spec_properties_install (GObjectClass *klass)
{
  klass->set_property = set_property;
  klass->get_property = get_property;
  klass->dispatch_properties_changed = dispatch_properties_changed;
  spec_properties_install_group (klass, SPEC_GROUP_ANALYSIS);
  spec_report_install_properties (klass);
}

void
spec_properties_commit_if_valid (GstGpuSpectrogram *self)
{
  SpecSettings settings;
  GST_OBJECT_LOCK (self);
  spec_choices_resolve (&self->properties.choices, &settings);
  if (self->properties.tokens_out > 0 && spec_settings_check (&settings, NULL))
    commit (self);
  GST_OBJECT_UNLOCK (self);
}

void
spec_properties_copy_settings (GstGpuSpectrogram *self, gdouble tuning, SpecSettings *settings)
{
  SpecSettings borrowed;
  GST_OBJECT_LOCK (self);
  spec_choices_resolve (&self->properties.committed, &borrowed);
  if (borrowed.input == SPEC_INPUT_IQ &&
      !spec_choices_is_set (&self->properties.committed, "center-frequency"))
    borrowed.center_frequency = tuning;
  spec_settings_copy (settings, &borrowed);
  GST_OBJECT_UNLOCK (self);
}
