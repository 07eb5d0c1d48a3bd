#include "cli/batch/recipe.h"

#include "cli/arguments.h"

SpecRecipe *
spec_recipe_new (char **arguments, GError **error)
{
  g_autoptr (SpecRecipe) recipe = g_new0 (SpecRecipe, 1);
  if (!spec_arguments_parse (arguments, &recipe->choices, error) ||
      !spec_choices_check (&recipe->choices, error))
    return NULL;

  SpecAllSettings all;
  spec_choices_resolve_all (&recipe->choices, &all);
  if (all.analysis.average_time != 0 &&
      spec_choices_is_any_set (&recipe->choices, SPEC_GROUP_CLIP)) {
    spec_refuse_settings (error,
        "In a batch, average-time cannot be combined with clip settings. Set average instead, or "
        "run \"gpuspectrogram features\" on each file.");
    return NULL;
  }
  recipe->signature = spec_signature_new (&recipe->choices);
  recipe->settings = all.analysis;
  recipe->options = all.options;
  recipe->options.output_memory = SPEC_OUTPUT_IN_SYSTEM;
  recipe->reading = (SpecReaderOptions){.time_format = all.reading.time_format,
      .utc_offset = all.reading.utc_offset,
      .raw_format = all.reading.raw_format,
      .sample_rate = all.reading.sample_rate};
  return g_steal_pointer (&recipe);
}

void
spec_recipe_free (SpecRecipe *recipe)
{
  spec_choices_clear (&recipe->choices);
  g_clear_pointer (&recipe->signature, spec_signature_free);
  g_free (recipe);
}
