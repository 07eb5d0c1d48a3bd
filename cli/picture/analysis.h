/* Chooses an analysis that suits a picture. */
#pragma once

#include "engine/plan/choices.h"

/* What there is to draw, and where. */
typedef struct {
  gdouble rate;
  gint channels;
  gdouble seconds;     /* that the picture shows; 0 if that is not known */
  gdouble run_seconds; /* that a window must fit into; 0 for no limit */
  gint width;          /* of the picture, in pixels */
  gint height;
  gboolean is_folder;

  /* How the view draws. */
  gboolean is_spectrum;
  gboolean is_warped; /* the frequency axis is log or mel */
  gboolean pools_means;
} SpecPictureSubject;

/* Gives defaults to the settings that the user has left open. A preset is left as it is. Fails if
 * the subject cannot be drawn. */
gboolean spec_picture_choose_analysis (
    SpecChoices *choices, const SpecPictureSubject *subject, GError **error);

/* The part of that which makes the levels dBFS, or what suits the bands. It needs no subject. */
void spec_picture_choose_scaling (SpecChoices *choices);

/* Gives cross-spectra and coherence an average that is long enough to mean something, unless the
 * user has set one. It needs no subject either. */
void spec_picture_average_pairs (SpecChoices *choices);
