/* The effective value of every setting that bears on the numbers. An output records it as text, and
 * a rerun compares. */
#pragma once

#include "engine/plan/choices.h"

typedef struct SpecSignature SpecSignature;

/* A setting that names a file counts with a hash of the file's contents. */
SpecSignature *spec_signature_new (const SpecChoices *choices);
void spec_signature_free (SpecSignature *signature);

/* "name=value name=value" */
const char *spec_signature_get_text (const SpecSignature *signature);

/* Whether `recorded`, the text of this or an earlier release, gives the same numbers. It does not
 * matter which preset supplied a value, and a setting that it lacks counts with its default. */
gboolean spec_signature_matches (const SpecSignature *signature, const char *recorded);
