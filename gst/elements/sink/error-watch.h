/* Notices the errors that the other elements of a sink's pipeline post. Sources send EOS after an
 * error too, and a stock element tells nobody but the bus. */
#pragma once

#include <gst/gst.h>

typedef struct SpecErrorWatch SpecErrorWatch;

/* Starts to listen on the bus of the outermost bin around `sink`, if there is one. */
SpecErrorWatch *spec_error_watch_start (GstElement *sink);
void spec_error_watch_stop (SpecErrorWatch *watch);

/* The text of the pipeline's first error, from which later ones usually follow, or NULL. */
char *spec_error_watch_dup_first_error (SpecErrorWatch *watch);

/* Whether an element that feeds the sink has posted an error. */
gboolean spec_error_watch_saw_upstream_error (SpecErrorWatch *watch);
