#include "gst/elements/spectrogram/report.h"

#include "engine/run/floor-watch.h"
#include "gst/elements/spectrogram/debug.h"

void
spec_report_reset (SpecReport *self)
{
  GST_OBJECT_LOCK (self->element);
  g_free (self->stats.variant);
  g_free (self->stats.reason);
  self->stats = (SpecStats){0};
  self->warned_of_cpu = self->warned_of_floor = self->posted_error = FALSE;
  GST_OBJECT_UNLOCK (self->element);
}

/* Sets a flag, and returns whether it was clear. */
static gboolean
is_first_time (SpecReport *self, gboolean *flag)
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
  if (is_first_time (self, &self->posted_error))
    post (self, GST_MESSAGE_ERROR, error, g_strdup (error->message));
}

void
spec_report_floor (SpecReport *self)
{
  if (is_first_time (self, &self->warned_of_floor)) {
    g_autofree char *warning = spec_message (SPEC_FLOOR_WARNING);
    GST_ELEMENT_WARNING (self->element, RESOURCE, SETTINGS, ("%s", warning), (NULL));
  }
}

static void
report_backend (SpecReport *self, const SpecExecutorStatus *status)
{
  const GError *cause = status->fall_back_cause;
  SpecStats *stats = &self->stats;
  GST_INFO_OBJECT (self->element, "the back end is %s: %s", status->backend->name, status->reason);

  GST_OBJECT_LOCK (self->element);
  const gboolean changed = stats->backend != status->backend->name;
  stats->backend = status->backend->name;
  g_free (stats->variant);
  stats->variant = g_strdup (status->variant);
  g_free (stats->reason);
  stats->reason = g_strdup (status->reason);
  stats->batch_frames = status->batch_frames;
  stats->fall_backs += cause != NULL;
  GST_OBJECT_UNLOCK (self->element);

  if (cause && is_first_time (self, &self->warned_of_cpu))
    post (self, GST_MESSAGE_WARNING, cause,
        g_strconcat (cause->message, " The CPU takes over.", NULL));
  if (changed)
    g_object_notify (G_OBJECT (self->element), "active-backend");
}

void
spec_report_executor (SpecReport *self, const SpecExecutor *executor)
{
  const SpecExecutorStatus status = spec_executor_get_status (executor);
  GST_OBJECT_LOCK (self->element);
  self->stats.host_bytes = status.host_bytes;
  self->stats.device_bytes = status.device_bytes;
  GST_OBJECT_UNLOCK (self->element);
  if (status.backend)
    report_backend (self, &status);
}

void
spec_report_batch (SpecReport *self, gboolean in_place)
{
  GST_OBJECT_LOCK (self->element);
  self->stats.batches++;
  self->stats.batches_in_place += in_place;
  GST_OBJECT_UNLOCK (self->element);
}

void
spec_report_frames (SpecReport *self, guint frames)
{
  GST_OBJECT_LOCK (self->element);
  self->stats.frames += frames;
  GST_OBJECT_UNLOCK (self->element);
}

GstStructure *
spec_report_get_stats (const SpecReport *self)
{
  const SpecStats *stats = &self->stats;
  /* clang-format off */
  return gst_structure_new ("application/x-gpuspectrogram-stats",
      "frames", G_TYPE_UINT64, stats->frames,
      "batches", G_TYPE_UINT64, stats->batches,
      "batches-in-place", G_TYPE_UINT64, stats->batches_in_place,
      "batch-frames", G_TYPE_UINT, stats->batch_frames,
      "host-bytes", G_TYPE_UINT64, stats->host_bytes,
      "device-bytes", G_TYPE_UINT64, stats->device_bytes,
      "fall-backs", G_TYPE_UINT, stats->fall_backs,
      "backend", G_TYPE_STRING, stats->backend,
      "variant", G_TYPE_STRING, stats->variant,
      "reason", G_TYPE_STRING, stats->reason,
      NULL);
  /* clang-format on */
}
