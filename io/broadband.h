/* The broadband level of a spectrum: the mean square in all of its bins or bands together, in the
 * form that their own values have. */
#pragma once

#include <glib.h>

#define SPEC_BROADBAND_COLUMN "broadband"

typedef struct SpecBroadband SpecBroadband;

/* `description` is the text of a JSON object with a result's "settings", and its "clip" if it has
 * one. Returns NULL if the values of such a result do not add up to a level. */
SpecBroadband *spec_broadband_new (const char *description);
void spec_broadband_free (SpecBroadband *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (SpecBroadband, spec_broadband_free)

/* A static string, such as "dB(A)". */
const char *spec_broadband_get_unit (const SpecBroadband *self);

/* Writes a level for each of `count` spectra, which follow each other in the result's own type. */
void spec_broadband_measure (
    const SpecBroadband *self, const void *spectra, gsize count, float *levels);
