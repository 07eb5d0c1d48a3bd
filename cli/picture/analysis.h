/* Chooses an analysis that suits a picture. */
#pragma once

#include <gst/gst.h>

/* What there is to draw, and where. */
typedef struct {
  gint rate;
  gint channels;
  gdouble seconds; /* that the picture shows; 0 if that is not known */
  gint width;      /* of the picture, in pixels */
  gint height;
  gboolean is_folder;
} SpecPictureSubject;

/* Sets those properties of gpuspectrogram that no argument has set. A preset is left as it is. */
void spec_picture_choose_analysis (
    GstElement *analysis, GstElement *view, SpecPictureSubject subject);

/* The spectrograms that this analysis makes of so many channels. */
gint spec_picture_count_panels (GstElement *analysis, gint channels);

/* Whether an enum property has the value with this name. */
gboolean spec_property_is (GstElement *element, const char *property, const char *nick);
