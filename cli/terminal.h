/* What the command prints, and Ctrl-C. Control codes and invalid UTF-8, which a file's name may
 * hold, are replaced, because a terminal would obey them. Any thread may call these. */
#pragma once

#include <glib.h>

/* The table that holds --quiet. */
extern const GOptionEntry spec_quiet_options[];
gboolean spec_is_quiet (void);

/* Prints a line on standard error. */
void spec_say (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Prints a warning on standard error, unless the same one has been printed before. */
void spec_warn_once (const char *text);
gboolean spec_has_warned (const char *text);

/* Prints a line on standard output. */
void spec_print_result (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Whether progress is one line that is drawn over and over, as on a terminal. */
gboolean spec_progress_redraws (void);

/* Shows a line of progress on standard error, unless the user asked for quiet. Where it is
 * redrawn, the next line of any kind takes its place. */
void spec_show_progress (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Shows how many seconds of a recording are done, unless that was shown a moment ago. `all_seconds`
 * is negative if it is not known. Only one thread may call this. */
void spec_show_position (gdouble seconds, gdouble all_seconds);

/* The domain of the error after SIGINT, SIGTERM or SIGHUP. Its code is the signal. */
#define SPEC_SIGNAL_ERROR (spec_signal_error_quark ())
GQuark spec_signal_error_quark (void);

/* From now on the first such signal is only noted, so that the work can be left in order. A second
 * SIGINT or SIGTERM ends the process. */
void spec_catch_signals (void);

/* The signal that was noted, or 0. */
int spec_get_caught_signal (void);
