/* Linked with the package's extension, this makes the test double its GPU. on_double.py loads it.
 */
#include "tests/cuda/double-parts.h"

#define EXPORTED __attribute__ ((visibility ("default")))

EXPORTED void spec_test_install_double (void);
EXPORTED void spec_test_finish_double (void);
EXPORTED void spec_test_leave_room (gsize bytes);

void
spec_test_install_double (void)
{
  spec_double_install ();
}

void
spec_test_finish_double (void)
{
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&spec_double_lock);
  spec_cuda->stream_sync (NULL);
}

void
spec_test_leave_room (gsize bytes)
{
  spec_double_machine.device_capacity = spec_double_use ().device_bytes + bytes;
}
