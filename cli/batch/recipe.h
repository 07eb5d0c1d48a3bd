/* What a batch does to each file. It never changes, so threads share it freely. */
#pragma once

#include "cli/batch/signature.h"
#include "io/reader/reader.h"

typedef struct {
  SpecChoices choices;
  SpecSignature *signature;

  /* What the choices come to. */
  SpecSettings settings;
  SpecOptions options;
  SpecReaderOptions reading;
} SpecRecipe;

/* `arguments` are NAME=VALUE. Settings that would fail on every file are refused. */
SpecRecipe *spec_recipe_new (char **arguments, GError **error);
void spec_recipe_free (SpecRecipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecRecipe, spec_recipe_free)
