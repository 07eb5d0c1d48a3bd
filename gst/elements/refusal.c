#include "gst/elements/refusal.h"

static char *
dup_remedy (GstObject *element, const char *field, const SpecRemedy *remedies)
{
  while (remedies->field && !g_str_equal (remedies->field, field))
    remedies++;
  return !remedies->field && g_object_class_find_property (G_OBJECT_GET_CLASS (element), field)
      ? g_strdup_printf ("Set %s.", field)
      : g_strdup (remedies->remedy);
}

/* Returns two sentences for each field that cannot be met, and counts those fields. */
static char *
describe_conflicts (GstObject *element, const GstStructure *ours, const GstStructure *theirs,
    const SpecRemedy *remedies, guint *count)
{
  GString *text = g_string_new (NULL);
  *count = 0;
  for (gint i = 0; i < gst_structure_n_fields (theirs); i++) {
    const char *field = gst_structure_nth_field_name (theirs, i);
    const GValue *given = gst_structure_get_value (ours, field);
    const GValue *wanted = gst_structure_get_value (theirs, field);
    if (!given || gst_value_intersect (NULL, given, wanted))
      continue;
    g_autofree char *given_text = gst_value_serialize (given);
    g_autofree char *wanted_text = gst_value_serialize (wanted);
    g_autofree char *remedy = dup_remedy (element, field, remedies);
    /* In a launch line, 80 is an int even where the field is a double. */
    g_autofree char *type = gst_value_can_intersect (given, wanted)
        ? g_strdup ("")
        : g_strdup_printf (", of the type %s", G_VALUE_TYPE_NAME (given));
    g_string_append_printf (text, "%sThe next element takes %s=%s, but gets %s%s. %s",
        (*count)++ ? " " : "", field, wanted_text, given_text, type, remedy);
  }
  return g_string_free (text, FALSE);
}

gboolean
spec_explain_refusal (GstPad *pad, const SpecRemedy *remedies)
{
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (pad);
  g_autoptr (GstCaps) wanted = gst_pad_peer_query_caps (pad, NULL);
  if (!caps || gst_caps_can_intersect (caps, wanted))
    return FALSE;

  /* Of several choices, the one that needs the fewest changes is told. */
  const GstStructure *ours = gst_caps_get_structure (caps, 0);
  g_autofree char *best = NULL;
  guint fewest = G_MAXUINT;
  for (guint i = 0; i < gst_caps_get_size (wanted); i++) {
    const GstStructure *theirs = gst_caps_get_structure (wanted, i);
    guint count;
    g_autofree char *text =
        describe_conflicts (GST_OBJECT_PARENT (pad), ours, theirs, remedies, &count);
    if (gst_structure_has_name (theirs, gst_structure_get_name (ours)) && count > 0 &&
        count < fewest) {
      fewest = count;
      g_free (best);
      best = g_steal_pointer (&text);
    }
  }
  if (best)
    GST_ELEMENT_ERROR (GST_OBJECT_PARENT (pad), CORE, NEGOTIATION, ("%s", best),
        ("It takes %" GST_PTR_FORMAT, wanted));
  return best != NULL;
}
