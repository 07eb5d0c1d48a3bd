/* Reads a subcommand's command line. */
#pragma once

#include "cli/subcommand.h"

/* Stores the options that `words` hold, and returns the other words. --help prints and exits. */
char **spec_options_parse (const SpecSubcommand *subcommand, char **words, GError **error);

/* Returns the subcommand's long options, such as "--quiet". */
GPtrArray *spec_options_list (const SpecSubcommand *subcommand);

/* Reads a whole number by the settings' grammar. `option` is for the error. */
gboolean spec_options_parse_int (
    const char *option, const char *text, gint least, gint most, gint *value, GError **error);

/* Reads seconds, minutes:seconds or hours:minutes:seconds, each with an optional fraction, as
 * nanoseconds. `option` is for the error. */
gboolean spec_options_parse_time (
    const char *option, const char *text, guint64 *time, GError **error);

/* The callback of --share K/N. Share K has items K, K + N and so on; `index` counts from 0. */
gboolean spec_options_parse_share (
    const char *option, const char *text, gpointer data, GError **error);
gboolean spec_options_has_shares (void);
gboolean spec_options_is_in_share (guint index);

/* Sets a G_OPTION_ERROR, and returns FALSE. */
gboolean spec_refuse_usage (GError **error, const char *format, ...) G_GNUC_PRINTF (2, 3);
