/* GLib gives up its first table of quarks when many plugins are installed, on purpose. The stack
 * that LeakSanitizer records is too short to suppress that by name, so it is told to ignore what
 * libraries allocate while they are loaded. */
#include <sanitizer/lsan_interface.h>

static void
before_libraries (void)
{
  __lsan_disable ();
}

__attribute__ ((used, section (".preinit_array"))) static void (*const first) (
    void) = before_libraries;

__attribute__ ((constructor)) static void
after_libraries (void)
{
  __lsan_enable ();
}
