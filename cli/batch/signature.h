/* A signature is the effective value of every setting that bears on the numbers, as the text
 * "name=value name=value". An output records it, and a rerun compares. */
#pragma once

#include "engine/plan/choices.h"

/* A setting that names a file counts with a hash of the file's contents. */
char *spec_signature_new (const SpecChoices *choices);

/* A short name for one of spec_signature_new (), which is the same for all that match it. */
char *spec_signature_dup_hash (const char *signature);

/* Whether `recorded`, from this or an earlier release, gives the same numbers. It does not matter
 * which preset supplied a value, and a setting that it lacks counts with its default. */
gboolean spec_signature_matches (const char *signature, const char *recorded);
