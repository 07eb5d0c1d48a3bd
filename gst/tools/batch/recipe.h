/* The settings of a batch, and the pipeline that applies them to one file. */
#pragma once

#include "gst/tools/batch/signature.h"

typedef struct SpecRecipe SpecRecipe;

/* `settings` are NAME=VALUE for gpuspectrogram and clip.NAME=VALUE for spectrogramclip. They must
 * outlive the recipe. */
SpecRecipe *spec_recipe_new (char **settings, GError **error);
void spec_recipe_free (SpecRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecRecipe, spec_recipe_free)

const SpecSignature *spec_recipe_get_signature (const SpecRecipe *recipe);

gboolean spec_recipe_resamples (const SpecRecipe *recipe);

/* Its elements include "source" and "sink", which lack their locations, "decoder", which is not yet
 * linked to "audio", and "analysis". Any number of threads may call this at once. */
GstElement *spec_recipe_make_pipeline (const SpecRecipe *recipe, GError **error);
