#include "cli/devices.h"

#include "cli/terminal.h"

typedef struct {
  GstElement *source;
  char *label; /* for people */
  char *name;  /* for the system, or empty. Unlike the number, it is the same after a restart. */
  gboolean is_default;
} Device;

static void
clear_device (gpointer data)
{
  Device *device = data;
  gst_object_unref (device->source);
  g_free (device->label);
  g_free (device->name);
}

static Device
describe (GstDevice *found, GstElement *source)
{
  Device device = {gst_object_ref_sink (source), .label = gst_device_get_display_name (found)};
  g_autoptr (GstStructure) properties = gst_device_get_properties (found);
  const GParamSpec *property = g_object_class_find_property (G_OBJECT_GET_CLASS (source), "device");
  if (property && property->value_type == G_TYPE_STRING)
    g_object_get (source, "device", &device.name, NULL);
  /* PipeWire's own source has no such property. */
  const char *node = properties ? gst_structure_get_string (properties, "node.name") : NULL;
  if (!device.name)
    device.name = g_strdup (node ? node : "");
  if (properties)
    gst_structure_get_boolean (properties, "is-default", &device.is_default);
  return device;
}

/* Fails if there is none. */
static GArray *
list_devices (GError **error)
{
  g_autoptr (GstDeviceMonitor) monitor = gst_device_monitor_new ();
  gst_device_monitor_add_filter (monitor, "Audio/Source", NULL);
  const gboolean has_started = gst_device_monitor_start (monitor);
  g_autolist (GstDevice) found = gst_device_monitor_get_devices (monitor);
  if (has_started)
    gst_device_monitor_stop (monitor);
  g_autoptr (GArray) devices = g_array_new (FALSE, FALSE, sizeof (Device));
  g_array_set_clear_func (devices, clear_device);
  for (const GList *link = found; link; link = link->next) {
    GstElement *source = gst_device_create_element (link->data, NULL);
    if (source) {
      const Device device = describe (link->data, source);
      g_array_append_val (devices, device);
    }
  }
  if (devices->len > 0)
    return g_steal_pointer (&devices);
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
      "Found no audio input. --source can name one, such as \"alsasrc device=hw:1\".");
  return NULL;
}

gboolean
spec_devices_print (GError **error)
{
  g_autoptr (GArray) devices = list_devices (error);
  for (guint i = 0; devices && i < devices->len; i++) {
    const Device *device = &g_array_index (devices, Device, i);
    spec_print_result ("%u  %s  [%s]%s", i + 1, device->label, device->name,
        device->is_default ? "  default" : "");
  }
  return devices != NULL;
}

static gboolean
holds (const char *text, const char *part)
{
  g_autofree char *valid = g_utf8_make_valid (text, -1);
  g_autofree char *folded = g_utf8_casefold (valid, -1);
  g_autofree char *folded_part = g_utf8_casefold (part, -1);
  return strstr (folded, folded_part) != NULL;
}

/* 2 for a whole match, 1 for a part, and 0 for none. A number is never a part of a name. */
static guint
rate_match (const Device *device, guint number, const char *choice)
{
  guint64 chosen = 0;
  if (g_ascii_string_to_unsigned (choice, 10, 0, G_MAXUINT64, &chosen, NULL))
    return chosen == number ? 2 : 0;
  if (g_str_equal (choice, device->name) || g_str_equal (choice, device->label))
    return 2;
  return holds (device->label, choice) || holds (device->name, choice);
}

GstElement *
spec_devices_make_source (const char *choice, GError **error)
{
  g_autoptr (GArray) devices = list_devices (error);
  if (!devices)
    return NULL;
  const Device *best = NULL;
  guint best_match = 1;
  guint matches = 0;
  for (guint i = 0; i < devices->len; i++) {
    const Device *device = &g_array_index (devices, Device, i);
    const guint match = rate_match (device, i + 1, choice);
    if (match < best_match)
      continue;
    matches = match > best_match ? 1 : matches + 1;
    best_match = match;
    best = device;
  }
  if (matches == 1)
    return gst_object_ref (best->source);
  g_set_error (error, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_NOT_FOUND,
      "--device \"%s\" fits %s. --list-devices shows them.", choice,
      matches ? "more than one audio input" : "no audio input");
  return NULL;
}
