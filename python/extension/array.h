/* A view of another library's array, from a DLPack capsule or the buffer protocol. */
#pragma once

#include <Python.h>

#include "api/gpuspectrogram-analyzer.h"

#define SPEC_MAX_AXES 64

/* The device of an array in host memory. */
#define SPEC_ON_HOST (-1)

typedef struct {
  char kind; /* as in NumPy: 'i', 'u', 'f' or 'c'; 0 for any other, or a foreign byte order */
  gssize item_size;
  guint8 *data;
  int device;
  int axes;
  gssize shape[SPEC_MAX_AXES];
  gssize strides[SPEC_MAX_AXES]; /* in bytes */
  Py_buffer buffer;
} SpecArray;

/* Borrows the memory of `object`, which must outlive the view. None has no data. Returns FALSE
 * with an exception. Close the view in either case. */
gboolean spec_array_open (SpecArray *self, PyObject *object, gboolean writes);
void spec_array_close (SpecArray *self);

/* Opens `count` arrays, and writes to those whose bits are set in `written`. Returns FALSE with an
 * exception, and then leaves none open. */
gboolean spec_arrays_open (SpecArray *arrays, PyObject *const *objects, int count, guint written);
void spec_arrays_close (SpecArray *arrays, int count);

/* The size of a packed array. */
gsize spec_array_count_bytes (const SpecArray *self);

/* Whether its values have this kind and size, and follow each other in the order of its axes. */
gboolean spec_array_is_packed (const SpecArray *self, char kind, gssize item_size);
