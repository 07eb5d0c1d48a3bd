/* The settings of the table as properties of elements. The id of such a property is its index in
 * the table plus 1, so an element's other properties start at SPEC_FIRST_OWN_PROPERTY. */
#pragma once

#include <gst/gst.h>

#include "engine/plan/choices.h"

#define SPEC_FIRST_OWN_PROPERTY (SPEC_N_SETTINGS + 1)

void spec_properties_install_group (GObjectClass *klass, SpecSettingGroup group);

/* For set_property () and get_property (), under the lock that guards `choices`. The property of a
 * table is a string, and setting it reads the file. Getting gives the value after the preset. */
void spec_properties_set_choice (SpecChoices *choices, guint id, const GValue *value);
void spec_properties_get_choice (const SpecChoices *choices, guint id, GValue *value);
