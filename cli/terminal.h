/* What the command prints. Control codes and invalid UTF-8, which a file's name may hold, are
 * replaced, because a terminal would obey them. Any thread may call these. */
#pragma once

#include <glib.h>

/* The table that holds --quiet. */
extern const GOptionEntry spec_quiet_options[];
gboolean spec_is_quiet (void);

/* Prints a line on standard error. */
void spec_say (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Prints a warning on standard error, unless the same one has been printed before. */
void spec_warn_once (const char *text);

/* Prints a line on standard output. */
void spec_print_result (const char *format, ...) G_GNUC_PRINTF (1, 2);

/* Whether progress is one line that is drawn over and over, as on a terminal. */
gboolean spec_progress_redraws (void);

/* Shows a line of progress on standard error, unless the user asked for quiet. Where it is
 * redrawn, the next line of any kind takes its place. */
void spec_show_progress (const char *format, ...) G_GNUC_PRINTF (1, 2);
