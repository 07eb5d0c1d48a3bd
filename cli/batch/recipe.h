/* What a batch does to each file. It never changes, so threads share it freely. */
#pragma once

#include "cli/batch/signature.h"
#include "engine/plan/settings.h"
#include "engine/run/options.h"

typedef struct {
  SpecSettings settings;
  gboolean has_own_input;  /* whether the user has set `input`, which an I/Q file otherwise does */
  gboolean has_own_center; /* the same for `center-frequency` */
  gboolean has_own_floor;  /* whether the user has set `log-floor` */
  SpecOptions options;
  SpecReaderOptions reading;
  GstElement *clip; /* a spectrogramclip that only holds the clip's settings, or NULL */
  SpecSignature *signature;
} SpecRecipe;

/* `arguments` are NAME=VALUE for gpuspectrogram and clip.NAME=VALUE for spectrogramclip. Settings
 * that would fail on every file are refused. */
SpecRecipe *spec_recipe_new (char **arguments, GError **error);
void spec_recipe_free (SpecRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecRecipe, spec_recipe_free)
