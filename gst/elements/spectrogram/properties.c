#include "gst/elements/spectrogram/properties.h"

#include "gst/elements/spectrogram/debug.h"

enum {
  PROP_FIRST_SETTING = 1,
  PROP_BACKEND = PROP_FIRST_SETTING + SPEC_SETTING_COUNT,
  PROP_DEVICE,
  PROP_MAX_LATENCY,
  PROP_BATCH_FRAMES,
  PROP_MEMORY_LIMIT,
  PROP_ALIGNMENT_THRESHOLD,
  PROP_THREADS,
  PROP_OUTPUT_MEMORY,
  PROP_GPU_TIMEOUT,
  PROP_ACTIVE_BACKEND,
  PROP_STATS,
};

#define MAX_THREADS 1024

#define DEFAULT_ALIGNMENT_THRESHOLD (40 * GST_MSECOND)

/* GObject's queue of notifications is finite, and an application may keep it frozen. */
#define MOST_TOKENS 1000

static const GEnumValue output_memories[] = {
    {SPEC_OUTPUT_IN_SYSTEM, "System memory", "system"},
    {SPEC_OUTPUT_ON_DEVICE, "GPU memory where possible, downloaded when mapped", "device"},
    {0},
};

static void
install_running_properties (GObjectClass *klass)
{
  const SpecOptions defaults = spec_default_options;
  const GParamFlags ready = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
  const GParamFlags playing =
      G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;

  g_object_class_install_property (klass, PROP_BACKEND,
      g_param_spec_enum ("backend", "Back end", "What computes the spectra",
          g_enum_register_static ("GstGpuSpectrogramBackend", spec_backend_choices),
          defaults.backend, ready));
  g_object_class_install_property (klass, PROP_DEVICE,
      g_param_spec_int ("device", "Device", "The number of the CUDA device", 0, G_MAXINT,
          defaults.device, ready));
  g_object_class_install_property (klass, PROP_MAX_LATENCY,
      g_param_spec_uint64 ("max-latency", "Maximum latency",
          "With live or trickling input, the longest that a ready frame waits for its batch, "
          "in ns (0 = send each at once)",
          0, G_MAXUINT64, defaults.max_latency, playing));
  g_object_class_install_property (klass, PROP_BATCH_FRAMES,
      g_param_spec_uint ("batch-frames", "Batch frames",
          "The most frames in one batch, counted before averaging (0 = choose)", 0, G_MAXUINT,
          defaults.batch_frames, ready));
  g_object_class_install_property (klass, PROP_MEMORY_LIMIT,
      g_param_spec_uint64 ("memory-limit", "Memory limit",
          "The most GPU memory to take besides the CUDA context, and likewise the most host "
          "memory, in bytes",
          0, G_MAXUINT64, defaults.memory_limit, ready));
  g_object_class_install_property (klass, PROP_ALIGNMENT_THRESHOLD,
      g_param_spec_uint64 ("alignment-threshold", "Alignment threshold",
          "A larger jump between two buffers ends the run, and this much drift moves the "
          "timestamps to the input's, in ns",
          0, G_MAXUINT64, DEFAULT_ALIGNMENT_THRESHOLD, playing));
  g_object_class_install_property (klass, PROP_THREADS,
      g_param_spec_uint ("threads", "Threads",
          "The most CPU threads for computing and copying (0 = choose)", 0, MAX_THREADS,
          defaults.threads, ready));
  g_object_class_install_property (klass, PROP_GPU_TIMEOUT,
      g_param_spec_uint64 ("gpu-timeout", "GPU timeout",
          "The longest wait for a batch before the GPU counts as hung, in ns (0 = no limit)", 0,
          G_MAXUINT64, defaults.gpu_timeout, ready));
  g_object_class_install_property (klass, PROP_OUTPUT_MEMORY,
      g_param_spec_enum ("output-memory", "Output memory", "Where output buffers lie",
          g_enum_register_static ("GstGpuSpectrogramOutputMemory", output_memories),
          defaults.output_memory, ready));
}

void
spec_properties_install (GObjectClass *klass)
{
  const GParamFlags read_only = G_PARAM_READABLE | G_PARAM_STATIC_STRINGS;

  for (guint i = 0; i < SPEC_SETTING_COUNT; i++)
    g_object_class_install_property (
        klass, PROP_FIRST_SETTING + i, spec_setting_new_param_spec (i));
  install_running_properties (klass);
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
  *self = (SpecProperties){.options = {spec_default_options, DEFAULT_ALIGNMENT_THRESHOLD}};
}

void
spec_properties_clear (SpecProperties *self)
{
  spec_choices_clear (&self->choices);
  spec_choices_clear (&self->committed);
}

static void
set_option (SpecProperties *self, guint id, const GValue *value)
{
  SpecOptions *options = &self->options.engine;
  self->changed = TRUE;
  switch (id) {
    case PROP_BACKEND:
      options->backend = g_value_get_enum (value);
      break;
    case PROP_DEVICE:
      options->device = g_value_get_int (value);
      break;
    case PROP_MAX_LATENCY:
      options->max_latency = g_value_get_uint64 (value);
      break;
    case PROP_BATCH_FRAMES:
      options->batch_frames = g_value_get_uint (value);
      break;
    case PROP_MEMORY_LIMIT:
      options->memory_limit = g_value_get_uint64 (value);
      break;
    case PROP_ALIGNMENT_THRESHOLD:
      self->options.alignment_threshold = g_value_get_uint64 (value);
      break;
    case PROP_THREADS:
      options->threads = g_value_get_uint (value);
      break;
    case PROP_GPU_TIMEOUT:
      options->gpu_timeout = g_value_get_uint64 (value);
      break;
    case PROP_OUTPUT_MEMORY:
      options->output_memory = g_value_get_enum (value);
      break;
    default:
      g_assert_not_reached ();
  }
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
    spec_choices_set (&self->choices, index, value);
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
  if (id < PROP_BACKEND) {
    change_setting (self, element, id - PROP_FIRST_SETTING, value);
    return;
  }
  GST_OBJECT_LOCK (element);
  const GstClockTime max_latency = self->options.engine.max_latency;
  set_option (self, id, value);
  const gboolean latency_changed =
      self->options.engine.max_latency != max_latency && GST_STATE (element) > GST_STATE_READY;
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
  if (index < 0) {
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
  const SpecOptions *options = &self->options.engine;
  SpecSettings settings;
  switch (id) {
    case PROP_BACKEND:
      g_value_set_enum (value, options->backend);
      break;
    case PROP_DEVICE:
      g_value_set_int (value, options->device);
      break;
    case PROP_MAX_LATENCY:
      g_value_set_uint64 (value, options->max_latency);
      break;
    case PROP_BATCH_FRAMES:
      g_value_set_uint (value, options->batch_frames);
      break;
    case PROP_MEMORY_LIMIT:
      g_value_set_uint64 (value, options->memory_limit);
      break;
    case PROP_ALIGNMENT_THRESHOLD:
      g_value_set_uint64 (value, self->options.alignment_threshold);
      break;
    case PROP_THREADS:
      g_value_set_uint (value, options->threads);
      break;
    case PROP_GPU_TIMEOUT:
      g_value_set_uint64 (value, options->gpu_timeout);
      break;
    case PROP_OUTPUT_MEMORY:
      g_value_set_enum (value, options->output_memory);
      break;
    case PROP_ACTIVE_BACKEND:
      g_value_set_static_string (value, report->stats.backend);
      break;
    case PROP_STATS:
      g_value_take_boxed (value, spec_report_get_stats (report));
      break;
    default:
      spec_choices_resolve (&self->choices, &settings);
      spec_settings_get (&settings, id - PROP_FIRST_SETTING, value);
  }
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
spec_properties_take (SpecProperties *self, SpecSettings *settings, SpecElementOptions *options)
{
  self->changed = FALSE;
  spec_properties_copy_settings (self, settings);
  *options = self->options;
}
