#include "gst/elements/spectrogram/properties.h"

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
  PROP_ACTIVE_BACKEND,
  PROP_STATS,
};

#define MAX_THREADS 1024

static const SpecOptions defaults = {
    .backend = SPEC_CHOOSE_AUTO,
    .max_latency = 20 * GST_MSECOND,
    .memory_limit = 256 << 20,
    .alignment_threshold = 40 * GST_MSECOND,
    .output_memory = SPEC_OUTPUT_IN_SYSTEM,
};

static const GEnumValue backends[] = {
    {SPEC_CHOOSE_AUTO, "The best GPU path, else the CPU", "auto"},
    {SPEC_CHOOSE_GPU, "The best GPU path, else an error", "gpu"},
    {SPEC_CHOOSE_FUSED, "One fused GPU kernel, else an error", "fused"},
    {SPEC_CHOOSE_CUFFT, "cuFFT, else an error", "cufft"},
    {SPEC_CHOOSE_CPU, "The CPU", "cpu"},
    {0},
};

static const GEnumValue output_memories[] = {
    {SPEC_OUTPUT_IN_SYSTEM, "System memory", "system"},
    {SPEC_OUTPUT_ON_DEVICE, "GPU memory where possible, downloaded when mapped", "device"},
    {0},
};

static void
install_running_properties (GObjectClass *klass)
{
  const GParamFlags ready = G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY;
  const GParamFlags playing =
      G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING;

  g_object_class_install_property (klass, PROP_BACKEND,
      g_param_spec_enum ("backend", "Back end", "What computes the spectra",
          g_enum_register_static ("GstGpuSpectrogramBackend", backends), defaults.backend, ready));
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
          0, G_MAXUINT64, defaults.alignment_threshold, playing));
  g_object_class_install_property (klass, PROP_THREADS,
      g_param_spec_uint ("threads", "Threads",
          "The most CPU threads for computing and copying (0 = choose)", 0, MAX_THREADS,
          defaults.threads, ready));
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
  *self = (SpecProperties){.options = defaults};
}

void
spec_properties_set (SpecProperties *self, guint id, const GValue *value)
{
  SpecOptions *options = &self->options;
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
      options->alignment_threshold = g_value_get_uint64 (value);
      break;
    case PROP_THREADS:
      options->threads = g_value_get_uint (value);
      break;
    case PROP_OUTPUT_MEMORY:
      options->output_memory = g_value_get_enum (value);
      break;
    default:
      spec_choices_set (&self->choices, id - PROP_FIRST_SETTING, value);
  }
}

void
spec_properties_get (const SpecProperties *self, const SpecReport *report, guint id, GValue *value)
{
  const SpecOptions *options = &self->options;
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
      g_value_set_uint64 (value, options->alignment_threshold);
      break;
    case PROP_THREADS:
      g_value_set_uint (value, options->threads);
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
spec_properties_commit (SpecProperties *self)
{
  self->committed = self->choices;
  g_atomic_int_set (&self->changed, TRUE);
}

void
spec_properties_take (SpecProperties *self, SpecSettings *settings, SpecOptions *options)
{
  g_atomic_int_set (&self->changed, FALSE);
  spec_choices_resolve (&self->committed, settings);
  *options = self->options;
}
