/* Fontconfig hides its pointers as offsets, so LeakSanitizer takes its caches for leaks. */
const char *__lsan_default_suppressions (void);

__attribute__ ((visibility ("default"))) const char *
__lsan_default_suppressions (void)
{
  return "leak:libfontconfig\n";
}
