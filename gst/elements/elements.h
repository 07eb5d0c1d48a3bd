/* The elements of the core plugin. */
#pragma once

#include <gst/gst.h>

/* `plugin` is NULL in a program that links the elements statically. */
gboolean spec_elements_register (GstPlugin *plugin);
