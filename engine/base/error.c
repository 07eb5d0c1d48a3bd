#include "engine/base/error.h"

#include <locale.h>

G_DEFINE_QUARK (gpuspectrogram_error, spec_error)

gboolean
spec_refuse_settings (GError **error, const char *format, ...)
{
  /* For "C", this allocates nothing and cannot fail. */
  locale_t plain = newlocale (LC_ALL_MASK, "C", (locale_t) 0);
  locale_t before = uselocale (plain);

  va_list arguments;
  va_start (arguments, format);
  g_propagate_error (
      error, g_error_new_valist (SPEC_ERROR, SPEC_ERROR_SETTINGS, format, arguments));
  va_end (arguments);

  uselocale (before);
  freelocale (plain);
  return FALSE;
}
