#include "engine/base/log.h"

static SpecLogFunc log_func;

void
spec_log_set_func (SpecLogFunc func)
{
  g_atomic_pointer_set (&log_func, func);
}

void
spec_log (const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  g_autofree char *note = g_strdup_vprintf (format, arguments);
  va_end (arguments);

  const SpecLogFunc func = g_atomic_pointer_get (&log_func);
  if (func)
    func (note);
  else
    g_log ("gpuspectrogram", G_LOG_LEVEL_DEBUG, "%s", note);
}
