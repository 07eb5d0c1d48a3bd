#include "config.h"

#include "cli/check/report.h"

#include <gst/gst.h>

#include "engine/backend/gpu.h"
#include "engine/base/workers.h"
#include "engine/cpu/cpu.h"
#include "engine/cpu/kernel.h"
#include "io/reader/reader.h"

#define FORMAT_VERSION 1

typedef struct {
  json_object *gpus;
  json_object *backends;
  gboolean any_failed;
  gboolean gpu_passed;
} Findings;

static json_object *
append_object (json_object *array)
{
  json_object *object = json_object_new_object ();
  json_object_array_add (array, object);
  return object;
}

static json_object *
add_object (json_object *parent, const char *name)
{
  json_object *object = json_object_new_object ();
  json_object_object_add (parent, name, object);
  return object;
}

static json_object *
add_array (json_object *parent, const char *name)
{
  json_object *array = json_object_new_array ();
  json_object_object_add (parent, name, array);
  return array;
}

/* Takes the text, which may be NULL. */
static void
take_string (json_object *object, const char *name, char *text)
{
  spec_json_set_text (object, name, text);
  g_free (text);
}

static char *
format_cuda_version (gint version)
{
  return version ? g_strdup_printf ("%d.%d", version / 1000, version % 1000 / 10) : NULL;
}

static void
describe_versions (json_object *versions)
{
  guint major = 0, minor = 0, micro = 0, nano = 0;
  SpecGpuVersions gpu;
  gst_version (&major, &minor, &micro, &nano);
  spec_gpu_get_versions (&gpu);
  spec_json_set_text (versions, "gpuspectrogram", VERSION);
  take_string (versions, "gstreamer", g_strdup_printf ("%u.%u.%u", major, minor, micro));
  take_string (versions, "cuda_driver", format_cuda_version (gpu.driver));
  take_string (versions, "cuda_runtime", format_cuda_version (gpu.runtime));
  take_string (versions, "cufft",
      gpu.cufft
          ? g_strdup_printf ("%d.%d.%d", gpu.cufft / 1000, gpu.cufft % 1000 / 100, gpu.cufft % 100)
          : NULL);
}

static void
describe_element (json_object *entry, const char *name)
{
  g_autoptr (GstPluginFeature) listed = GST_PLUGIN_FEATURE (gst_element_factory_find (name));
  g_autoptr (GstPluginFeature) loaded = listed ? gst_plugin_feature_load (listed) : NULL;
  g_autoptr (GstPlugin) plugin = loaded ? gst_plugin_feature_get_plugin (loaded) : NULL;
  spec_json_set_text (entry, "name", name);
  spec_json_set_boolean (entry, "found", plugin != NULL);
  if (!plugin) {
    spec_json_set_text (entry, "remedy",
        "Install its plugin, or add the plugin's folder to GST_PLUGIN_PATH. If it is there, "
        "`gst-inspect-1.0 PLUGIN.so` says why it does not load.");
    return;
  }
  spec_json_set_text (entry, "version", gst_plugin_get_version (plugin));
  spec_json_set_text (entry, "file", gst_plugin_get_filename (plugin));
  if (!g_str_equal (gst_plugin_get_version (plugin), VERSION))
    spec_json_set_text (entry, "remedy",
        "This plugin is of another release than the one checked here. Remove one of the two.");
}

static const char *
choose_remedy (const SpecBackendClass *klass, const GError *error)
{
  SpecGpuVersions versions;
  spec_gpu_get_versions (&versions);
  if (!klass->on_gpu)
    return "Rebuild with the default compiler options. If it still fails, report this output.";
  if (error->code == SPEC_ERROR_SETTINGS)
    return "Leave out --device to see the GPUs that there are.";
  if (error->code == SPEC_ERROR_NO_MEMORY)
    return "Free some of the card's memory (nvidia-smi shows who holds it), or use another device.";
  if (error->code != SPEC_ERROR_NO_GPU)
    return "Look for faults of the card in nvidia-smi and dmesg, and update the driver. Until it "
           "passes, set backend=cpu.";
  if (!versions.runtime)
    return "To use a GPU, install the CUDA toolkit and build again with -Dcuda=enabled.";
  if (!versions.driver)
    return "To use a GPU, install NVIDIA's driver; start a container with --gpus all.";
  if (versions.driver / 1000 < versions.runtime / 1000)
    return "Update NVIDIA's driver to one for this CUDA runtime, or build with an older toolkit.";
  if (klass == &spec_backend_cufft && !versions.cufft)
    return "Install the CUDA toolkit's cuFFT, or add its folder to LD_LIBRARY_PATH.";
  return "See that nvidia-smi lists the card, that CUDA_VISIBLE_DEVICES does not hide it, that "
         "its compute mode admits this process, and that the build's -Dgpu_archs holds its compute "
         "capability.";
}

/* `device` is SPEC_EVERY_DEVICE where none is concerned. */
static json_object *
add_result (Findings *findings, const SpecBackendClass *klass, gint device, const GError *error)
{
  const gboolean absent = g_error_matches (error, SPEC_ERROR, SPEC_ERROR_NO_GPU);
  json_object *entry = append_object (findings->backends);
  spec_json_set_text (entry, "name", klass->name);
  if (device != SPEC_EVERY_DEVICE)
    spec_json_set_integer (entry, "device", device);
  spec_json_set_text (entry, "status", !error ? "ok" : absent ? "unavailable" : "failed");
  if (error) {
    spec_json_set_text (entry, "cause", error->message);
    spec_json_set_text (entry, "remedy", choose_remedy (klass, error));
  }
  findings->any_failed |= error && !absent;
  findings->gpu_passed |= !error && klass->on_gpu;
  return entry;
}

static void
test_backend (Findings *findings, const SpecBackendClass *klass, gint device)
{
  g_autoptr (GError) error = NULL;
  gdouble worst = 0;
  const gboolean passed = spec_self_test (klass, MAX (device, 0), &worst, &error);
  json_object *entry = add_result (findings, klass, device, error);
  if (passed)
    spec_json_set_number (entry, "relative_error", worst);
}

static void
describe_kernels (json_object *kernels, gint device)
{
  for (guint i = 0; i < spec_gpu_kernel_count (); i++) {
    SpecKernelInfo info = {0};
    g_autoptr (GError) error = NULL;
    json_object *entry = append_object (kernels);
    const gboolean known = spec_gpu_describe_kernel (device, i, &info, &error);
    take_string (entry, "name", info.name ? g_strdup (info.name) : g_strdup_printf ("#%u", i));
    if (!known) {
      spec_json_set_text (entry, "cause", error->message);
      continue;
    }
    spec_json_set_integer (entry, "registers", info.registers);
    spec_json_set_integer (entry, "threads", info.threads);
    spec_json_set_integer (entry, "shared_bytes", (gint64) info.shared_bytes);
    spec_json_set_integer (entry, "local_bytes", (gint64) info.local_bytes);
    spec_json_set_integer (entry, "resident_blocks", info.resident_blocks);
    spec_json_set_number (entry, "occupancy", info.occupancy);
  }
}

static void
rule_out_gpu (Findings *findings, gint device, const GError *error)
{
  add_result (findings, &spec_backend_fused, device, error);
  add_result (findings, &spec_backend_cufft, device, error);
}

static void
check_gpu (Findings *findings, gint device)
{
  SpecGpuInfo info;
  g_autoptr (GError) error = NULL;
  if (!spec_gpu_describe (device, &info, &error)) {
    rule_out_gpu (findings, device, error);
    return;
  }
  json_object *entry = append_object (findings->gpus);
  spec_json_set_integer (entry, "device", device);
  spec_json_set_text (entry, "name", info.name);
  take_string (
      entry, "capability", g_strdup_printf ("%d.%d", info.capability / 10, info.capability % 10));
  spec_json_set_integer (entry, "multiprocessors", info.multiprocessors);
  spec_json_set_integer (entry, "free_bytes", (gint64) info.free_bytes);
  spec_json_set_integer (entry, "total_bytes", (gint64) info.total_bytes);
  describe_kernels (add_array (entry, "kernels"), device);
  test_backend (findings, &spec_backend_fused, device);
  test_backend (findings, &spec_backend_cufft, device);
}

static void
check_gpus (Findings *findings, gint device)
{
  g_autoptr (GError) error = NULL;
  const gint count = (gint) spec_gpu_count (&error);
  if (count == 0)
    rule_out_gpu (findings, device, error);
  else if (device != SPEC_EVERY_DEVICE)
    check_gpu (findings, device);
  else
    for (gint each = 0; each < count; each++)
      check_gpu (findings, each);
}

json_object *
spec_report_new (gint device, gboolean require_gpu)
{
  static const char *const names[] = {"gpuspectrogram", "spectrogramclip", "spectrogramsink",
      "spectrogramview", "recordingsrc", "gpuspectrum", "spectrogramsrc", "gpuistft",
      "spectrogramtimes"};
  json_object *report = json_object_new_object ();
  spec_json_set_integer (report, "format_version", FORMAT_VERSION);
  describe_versions (add_object (report, "versions"));

  json_object *elements = add_array (report, "elements");
  for (guint i = 0; i < G_N_ELEMENTS (names); i++)
    describe_element (append_object (elements), names[i]);

  take_string (report, "ffmpeg_problem", spec_reader_load_ffmpeg ());

  json_object *cpu = add_object (report, "cpu");
  spec_json_set_integer (cpu, "usable_cores", spec_usable_cores ());
  spec_json_set_text (cpu, "instruction_set", spec_cpu_kernel_family (0)[0]->name);

  Findings findings = {.gpus = add_array (report, "gpus")};
  findings.backends = add_array (report, "backends");
  test_backend (&findings, &spec_backend_cpu, SPEC_EVERY_DEVICE);
  check_gpus (&findings, device);

  const char *problem = NULL;
  if (findings.any_failed)
    problem = "a back end did not pass";
  else if (require_gpu && !findings.gpu_passed)
    problem = "a GPU is required, and none can be used";
  spec_json_set_boolean (report, "ok", !problem);
  spec_json_set_text (report, "problem", problem);
  return report;
}
