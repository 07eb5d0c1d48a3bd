/* The machine's audio inputs, as GStreamer's device providers know them. */
#pragma once

#include <gst/gst.h>

/* Prints a line for each: its number, its name for people and its name for the system. */
gboolean spec_devices_print (GError **error);

/* Returns a source for the one that `choice` means: its number, either name, or a part of one. */
GstElement *spec_devices_make_source (const char *choice, GError **error);
