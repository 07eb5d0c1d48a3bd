/* The module gpuspectrogram._reader. It is apart from _engine, so that arrays need no decoders. */
#include "io/reader/reader.h"

#include <Python.h>

#include "python/extension/sample-types.h"

#define READER_CAPSULE "gpuspectrogram.reader"

static PyObject *
raise_error (const GError *error)
{
  PyObject *type = PyExc_ValueError;
  if (error->code == SPEC_READER_ERROR_NOT_FOUND)
    type = PyExc_FileNotFoundError;
  else if (error->code == SPEC_READER_ERROR_SYSTEM)
    type = PyExc_OSError;
  return PyErr_Format (type, "%s", error->message);
}

static void
free_reader (PyObject *capsule)
{
  spec_reader_free (PyCapsule_GetPointer (capsule, READER_CAPSULE));
}

static PyObject *
open_recording (PyObject *module, PyObject *arguments)
{
  const char *path;
  SpecReaderOptions options = {0};
  if (!PyArg_ParseTuple (arguments, "yzI", &path, &options.raw_format, &options.sample_rate))
    return NULL;
  g_autoptr (GError) error = NULL;
  PyThreadState *thread = PyEval_SaveThread ();
  SpecReader *reader = spec_reader_open (path, &options, &error);
  const long long length = reader ? spec_reader_get_length (reader) : 0;
  PyEval_RestoreThread (thread);
  if (!reader)
    return raise_error (error);

  const SpecReaderInfo *info = spec_reader_get_info (reader);
  return Py_BuildValue ("NsIILNd", PyCapsule_New (reader, READER_CAPSULE, free_reader),
      spec_py_sample_types[info->format], info->rate, info->channels, length,
      PyBool_FromLong (info->is_iq), info->center_frequency);
}

static PyObject *
read_samples (PyObject *module, PyObject *arguments)
{
  PyObject *capsule;
  Py_buffer room;
  if (!PyArg_ParseTuple (arguments, "Ow*", &capsule, &room))
    return NULL;
  SpecReader *reader = PyCapsule_GetPointer (capsule, READER_CAPSULE);
  g_autoptr (GError) error = NULL;
  SpecReaderPlace place = {0};
  long long count = 0;
  if (reader) {
    const gint64 most = room.len / (gssize) spec_reader_get_sample_bytes (reader);
    PyThreadState *thread = PyEval_SaveThread ();
    count = spec_reader_read (reader, room.buf, most, &place, &error);
    PyEval_RestoreThread (thread);
  }
  PyBuffer_Release (&room);
  if (!reader || error)
    return error ? raise_error (error) : NULL;
  return Py_BuildValue ("LN", count, PyBool_FromLong (place.starts_run));
}

static PyObject *
take_warning (PyObject *module, PyObject *capsule)
{
  SpecReader *reader = PyCapsule_GetPointer (capsule, READER_CAPSULE);
  if (!reader)
    return NULL;
  g_autofree char *warning = spec_reader_take_warning (reader);
  return PyUnicode_DecodeFSDefault (warning ? warning : "");
}

PyMODINIT_FUNC PyInit__reader (void);

PyMODINIT_FUNC
PyInit__reader (void)
{
  static PyMethodDef functions[] = {
      {"open", open_recording, METH_VARARGS, NULL},
      {"read", read_samples, METH_VARARGS, NULL},
      {"take_warning", take_warning, METH_O, NULL},
      {0},
  };
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "_reader", .m_methods = functions};
  return PyModuleDef_Init (&module);
}
