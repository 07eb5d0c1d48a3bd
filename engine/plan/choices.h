/* What a user asked for, in all groups of settings. A `name` is one of the table's, such as
 * "fft-size", "clip.step" or "--sample-rate", and an `index` is a place in the table. */
#pragma once

#include "engine/plan/setting-table.h"

typedef enum {
  SPEC_CHOSEN_BY_NOBODY,
  SPEC_CHOSEN_BY_PROGRAM, /* by spec_choices_set_default () */
  SPEC_CHOSEN_BY_USER,
} SpecChooser;

/* A field of `values` counts only if somebody chose it. Start from all zeros, which means that
 * nobody has. Choices own their tables, so use spec_choices_copy () instead of an
 * assignment. The C API hands this same struct to its users. */
typedef struct GpuSpectrogramSettings {
  SpecAllSettings values;
  SpecChooser chooser[SPEC_N_SETTINGS];
} SpecChoices;

/* Releases what `to` held, and makes it a copy of `from`. */
void spec_choices_copy (SpecChoices *to, const SpecChoices *from);

/* Releases the tables, and leaves all zeros. */
void spec_choices_clear (SpecChoices *choices);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (SpecChoices, spec_choices_clear)

void spec_choices_set_number (SpecChoices *choices, guint index, SpecNumber value);

/* Takes a reference of its own to `table`, which may be NULL. */
void spec_choices_set_table (SpecChoices *choices, guint index, SpecTable *table);

/* Sets any setting but a table. spec_choices_read () in io/tables also reads a table's file. */
gboolean spec_choices_set_text (
    SpecChoices *choices, guint index, const char *text, GError **error);

/* Sets each setting in "name=value name=value". After an error, `choices` is unchanged. */
gboolean spec_choices_parse (SpecChoices *choices, const char *text, GError **error);

/* Gives a setting a valid value, unless the user has set it. It wins over the preset's. */
void spec_choices_set_default (SpecChoices *choices, const char *name, const char *text);
void spec_choices_set_default_number (SpecChoices *choices, const char *name, SpecNumber value);

/* Gives the defaults for a recording that is known to hold I/Q. */
void spec_choices_follow_iq (SpecChoices *choices, gdouble center_frequency);

/* Forgets the value, so that the preset's or the default applies again. */
void spec_choices_unset (SpecChoices *choices, guint index);

/* Whether the user has set this setting, or any of this group. */
gboolean spec_choices_is_set (const SpecChoices *choices, const char *name);
gboolean spec_choices_is_any_set (const SpecChoices *choices, SpecSettingGroup group);

/* Gives each setting the chosen value, else the preset's, else the default, and works out the
 * window size, the hop and the window's parameter. `all` borrows the tables of
 * `choices`, so do not clear it. */
void spec_choices_resolve_all (const SpecChoices *choices, SpecAllSettings *all);

/* The same, for the analysis alone. */
void spec_choices_resolve (const SpecChoices *choices, SpecSettings *settings);

/* Refuses choices that would fail on every input. Unless `input` is set, the input may be I/Q. */
gboolean spec_choices_check (const SpecChoices *choices, GError **error);
