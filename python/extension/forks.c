/* Lets go of the GIL for a call of the C API, and keeps such calls apart from os.fork (). GLib has
 * locks of its own, and a child that inherits one from another thread waits for it for ever. So a
 * fork waits until each call has ended, or is between two pieces of its work. */
#include "python/extension/engine.h"

#include <pthread.h>

/* A call may be stuck, as on a network drive that does not answer. */
#define LONGEST_WAIT_SECONDS 5

/* Calls hold it for reading, and a fork for writing. Nobody waits for it with the GIL held. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static _Thread_local gboolean is_in_call;
static _Thread_local gboolean fork_has_gate;

static void
set_in_call (gboolean wanted)
{
  if (wanted && !is_in_call)
    pthread_rwlock_rdlock (&gate);
  else if (!wanted && is_in_call)
    pthread_rwlock_unlock (&gate);
  is_in_call = wanted;
}

PyThreadState *
spec_py_start_call (void)
{
  PyThreadState *thread = PyEval_SaveThread ();
  set_in_call (TRUE);
  return thread;
}

void
spec_py_end_call (PyThreadState *thread)
{
  set_in_call (FALSE);
  PyEval_RestoreThread (thread);
}

void
spec_py_let_forks_pass (void)
{
  const gboolean was_in_call = is_in_call;
  set_in_call (FALSE);
  set_in_call (was_in_call);
}

SpecPyCallback
spec_py_start_callback (void)
{
  const gboolean was_in_call = is_in_call;
  set_in_call (FALSE);
  return (SpecPyCallback){PyGILState_Ensure (), was_in_call};
}

void
spec_py_end_callback (SpecPyCallback callback)
{
  PyGILState_Release (callback.gil);
  set_in_call (callback.was_in_call);
}

static PyObject *
before_fork (PyObject *module, PyObject *unused)
{
  const struct timespec deadline = {.tv_sec = time (NULL) + LONGEST_WAIT_SECONDS};
  PyThreadState *thread = PyEval_SaveThread ();
  fork_has_gate = pthread_rwlock_timedwrlock (&gate, &deadline) == 0;
  PyEval_RestoreThread (thread);
  return Py_NewRef (Py_None);
}

static PyObject *
after_fork_in_parent (PyObject *module, PyObject *unused)
{
  if (fork_has_gate)
    pthread_rwlock_unlock (&gate);
  return Py_NewRef (Py_None);
}

static PyObject *
after_fork_in_child (PyObject *module, PyObject *unused)
{
  gate = (pthread_rwlock_t) PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  return Py_NewRef (Py_None);
}

PyMethodDef spec_py_fork_functions[] = {
    {"before_fork", before_fork, METH_NOARGS, NULL},
    {"after_fork_in_parent", after_fork_in_parent, METH_NOARGS, NULL},
    {"after_fork_in_child", after_fork_in_child, METH_NOARGS, NULL},
    {0},
};
