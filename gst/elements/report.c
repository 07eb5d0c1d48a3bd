#include "gst/elements/report.h"

#include "gst/elements/elements.h"

#define GST_CAT_DEFAULT spec_spectrogram_debug

enum {
  PROP_ACTIVE_BACKEND = SPEC_FIRST_OWN_PROPERTY,
  PROP_STATS,
};

void
spec_report_reset (SpecReport *self)
{
  GST_OBJECT_LOCK (self->element);
  g_free (self->variant);
  g_free (self->reason);
  memset (&self->backend, 0, sizeof *self - offsetof (SpecReport, backend));
  GST_OBJECT_UNLOCK (self->element);
}

gboolean
spec_report_is_first_time (SpecReport *self, gboolean *flag)
{
  GST_OBJECT_LOCK (self->element);
  const gboolean first = !*flag;
  *flag = TRUE;
  GST_OBJECT_UNLOCK (self->element);
  return first;
}

static void
post (SpecReport *self, GstMessageType type, const GError *cause, char *text)
{
  GQuark domain = cause->domain;
  gint code = cause->code;
  if (domain == SPEC_ERROR) {
    static const GstResourceError codes[] = {
        [SPEC_ERROR_SETTINGS] = GST_RESOURCE_ERROR_SETTINGS,
        [SPEC_ERROR_UNSUPPORTED] = GST_RESOURCE_ERROR_SETTINGS,
        [SPEC_ERROR_NO_GPU] = GST_RESOURCE_ERROR_NOT_FOUND,
        [SPEC_ERROR_NO_MEMORY] = GST_RESOURCE_ERROR_NO_SPACE_LEFT,
        [SPEC_ERROR_GPU_FAILED] = GST_RESOURCE_ERROR_FAILED,
    };
    domain = GST_RESOURCE_ERROR;
    code = codes[code];
  }
  GST_WARNING_OBJECT (self->element, "%s", text);
  gst_element_message_full (
      self->element, type, domain, code, text, NULL, __FILE__, GST_FUNCTION, __LINE__);
}

void
spec_report_error (SpecReport *self, const GError *error)
{
  if (spec_report_is_first_time (self, &self->posted_error))
    post (self, GST_MESSAGE_ERROR, error, g_strdup (error->message));
}

static void
report_backend (SpecReport *self, const SpecExecutorStatus *status)
{
  const GError *cause = status->fall_back_cause;
  GST_INFO_OBJECT (self->element, "the back end is %s: %s", status->backend->name, status->reason);

  GST_OBJECT_LOCK (self->element);
  const gboolean changed = self->backend != status->backend->name;
  self->backend = status->backend->name;
  g_free (self->variant);
  self->variant = g_strdup (status->variant);
  g_free (self->reason);
  self->reason = g_strdup (status->reason);
  self->batch_frames = status->batch_frames;
  self->fall_backs += cause != NULL;
  GST_OBJECT_UNLOCK (self->element);

  if (cause && spec_report_is_first_time (self, &self->warned_of_cpu))
    post (self, GST_MESSAGE_WARNING, cause,
        g_strconcat (cause->message, " The CPU takes over.", NULL));
  if (changed)
    g_object_notify (G_OBJECT (self->element), "active-backend");
}

void
spec_report_status (SpecReport *self, const SpecExecutorStatus *status)
{
  GST_OBJECT_LOCK (self->element);
  self->host_bytes = status->host_bytes;
  self->device_bytes = status->device_bytes;
  GST_OBJECT_UNLOCK (self->element);
  if (status->backend)
    report_backend (self, status);
}

void
spec_report_batch (SpecReport *self, gboolean read_in_place)
{
  GST_OBJECT_LOCK (self->element);
  self->batches++;
  self->batches_in_place += read_in_place;
  GST_OBJECT_UNLOCK (self->element);
}

static GstStructure *
get_stats_locked (const SpecReport *self)
{
  /* clang-format off */
  return gst_structure_new ("application/x-gpuspectrogram-stats",
      "frames", G_TYPE_UINT64, self->frames,
      "batches", G_TYPE_UINT64, self->batches,
      "batches-in-place", G_TYPE_UINT64, self->batches_in_place,
      "batch-frames", G_TYPE_UINT, self->batch_frames,
      "host-bytes", G_TYPE_UINT64, self->host_bytes,
      "device-bytes", G_TYPE_UINT64, self->device_bytes,
      "fall-backs", G_TYPE_UINT, self->fall_backs,
      "backend", G_TYPE_STRING, self->backend,
      "variant", G_TYPE_STRING, self->variant,
      "reason", G_TYPE_STRING, self->reason,
      NULL);
  /* clang-format on */
}

void
spec_report_get_property (
    const SpecReport *self, const SpecChoices *choices, guint id, GValue *value)
{
  GST_OBJECT_LOCK (self->element);
  if (id == PROP_ACTIVE_BACKEND)
    g_value_set_static_string (value, self->backend);
  else if (id == PROP_STATS)
    g_value_take_boxed (value, get_stats_locked (self));
  else
    spec_properties_get_choice (choices, id, value);
  GST_OBJECT_UNLOCK (self->element);
}

void
spec_report_install_properties (GObjectClass *klass)
{
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;
  spec_properties_install_group (klass, SPEC_GROUP_RUNNING);
  g_object_class_install_property (klass, PROP_ACTIVE_BACKEND,
      g_param_spec_string ("active-backend", "Active back end",
          "The back end in use: fused, cufft or cpu (NULL until the stream starts)", NULL,
          read_only));
  g_object_class_install_property (klass, PROP_STATS,
      g_param_spec_boxed ("stats", "Statistics",
          "Frames, batches, bytes of memory held, fall-backs, and why this back end runs",
          GST_TYPE_STRUCTURE, read_only));
}
