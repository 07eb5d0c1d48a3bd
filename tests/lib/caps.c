#include "tests/lib/caps.h"

#include <gst/check/gstcheck.h>

GstCaps *
spec_test_caps (const char *changes)
{
  g_autofree char *text = g_strconcat (
      "audio/x-spectrogram, format=F32LE, rate=16000, channels=2, bins=3, framerate=100/1, "
      "axis=linear, first-frequency=0.0, last-frequency=8000.0, center-offset=2, fft-size=4, "
      "hop-size=160, output=power, scaling=none, log=none, average=1, mel-scale=slaney, "
      "log-floor=1e-10",
      changes ? ", " : NULL, changes, NULL);
  GstCaps *caps = gst_caps_from_string (text);
  g_assert_nonnull (caps);
  return caps;
}

GstCaps *
spec_test_made_up_caps (GRand *random)
{
  static const char *const values[] = {"0", "1", "-1", "7", "256", "257", "524289", "16777216",
      "2147483647", "-2147483648", "(uint)3", "0.5", "1e308", "(double)nan", "(double)inf", "0/1",
      "-1/2", "1/2147483647", "true", "mel", "mfcc", "complex", "db", "(string)NULL", "<1,2>"};
  GstCaps *caps = spec_test_caps (NULL);
  GstStructure *fields = gst_caps_get_structure (caps, 0);
  g_autofree char *name = g_strdup (gst_structure_nth_field_name (
      fields, g_rand_int_range (random, 0, gst_structure_n_fields (fields))));
  const guint choice = g_rand_int_range (random, 0, G_N_ELEMENTS (values) + 1);
  if (choice == G_N_ELEMENTS (values)) {
    gst_structure_remove_field (fields, name);
    return caps;
  }
  gst_caps_unref (caps);
  g_autofree char *change = g_strconcat (name, "=", values[choice], NULL);
  return spec_test_caps (change);
}

GstBuffer *
spec_test_counting_buffer (gsize first, gsize floats, GstClockTime pts)
{
  float *values = g_new (float, floats + 1);
  for (gsize i = 0; i < floats; i++)
    values[i] = (float) (first + i);
  const gsize size = floats * sizeof (float);
  GstBuffer *buffer = gst_buffer_new_wrapped_full (0, values, size, 0, size, values, g_free);
  GST_BUFFER_PTS (buffer) = pts;
  return buffer;
}

void
spec_test_expect_message (GstBus *bus, GstMessageType type, const char *words)
{
  g_autoptr (GstMessage) message = gst_bus_pop_filtered (bus, type);
  g_autoptr (GError) error = NULL;
  fail_unless (message, "no message about %s", words);
  if (type == GST_MESSAGE_ERROR)
    gst_message_parse_error (message, &error, NULL);
  else
    gst_message_parse_warning (message, &error, NULL);
  fail_unless (strstr (error->message, words), "\"%s\" lacks \"%s\"", error->message, words);
}
