/* The engine's notes on what it decides, for whoever is debugging. */
#pragma once

#include <glib.h>

typedef void (*SpecLogFunc) (const char *note);

/* Sends all later notes to `func`, from any thread. Until then they go to g_debug (). */
void spec_log_set_func (SpecLogFunc func);

void spec_log (const char *format, ...) G_GNUC_PRINTF (1, 2);
