#include "python/extension/array.h"

#include <dlpack/dlpack.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((gsize) 2 << 20)

/* A struct format, such as "<f" or "Zd". */
static char
read_kind (const char *format)
{
  if (*format == '@' || *format == '=' || *format == (G_BYTE_ORDER == G_BIG_ENDIAN ? '>' : '<'))
    format++;
  if (g_str_equal (format, "Zf") || g_str_equal (format, "Zd"))
    return 'c';
  if (strlen (format) != 1)
    return 0;
  if (strchr ("bhil", *format))
    return 'i';
  if (strchr ("BH", *format))
    return 'u';
  return strchr ("efd", *format) ? 'f' : 0;
}

static gboolean
open_buffer (SpecArray *self, PyObject *object, gboolean writes)
{
  Py_buffer *buffer = &self->buffer;
  if (PyObject_GetBuffer (object, buffer, writes ? PyBUF_RECORDS : PyBUF_RECORDS_RO) != 0)
    return FALSE;
  self->kind = read_kind (buffer->format);
  self->item_size = buffer->itemsize;
  self->data = buffer->buf;
  self->device = SPEC_ON_HOST;
  self->axes = buffer->ndim;
  for (int axis = 0; axis < self->axes; axis++) {
    self->shape[axis] = buffer->shape[axis];
    self->strides[axis] = buffer->strides[axis];
  }
  return TRUE;
}

/* The capsule keeps its tensor, and deletes it in the end. */
static gboolean
open_capsule (SpecArray *self, PyObject *capsule)
{
  static const char kinds[] = {
      [kDLInt] = 'i', [kDLUInt] = 'u', [kDLFloat] = 'f', [kDLComplex] = 'c'};
  const DLManagedTensor *managed = PyCapsule_GetPointer (capsule, "dltensor");
  if (!managed)
    return FALSE;
  const DLTensor *tensor = &managed->dl_tensor;
  const DLDeviceType place = tensor->device.device_type;
  const gboolean is_on_gpu = place == kDLCUDA || place == kDLCUDAManaged;
  if (!is_on_gpu && place != kDLCPU && place != kDLCUDAHost) {
    PyErr_SetString (PyExc_ValueError, "The array is neither on the host nor on an NVIDIA GPU.");
    return FALSE;
  }
  if (tensor->ndim > SPEC_MAX_AXES) {
    PyErr_Format (PyExc_ValueError, "The array has more than %d axes.", SPEC_MAX_AXES);
    return FALSE;
  }

  self->kind = tensor->dtype.code < sizeof kinds ? kinds[tensor->dtype.code] : 0;
  self->item_size = tensor->dtype.bits / 8;
  self->data = tensor->data ? (guint8 *) tensor->data + tensor->byte_offset : NULL;
  self->device = is_on_gpu ? tensor->device.device_id : SPEC_ON_HOST;
  self->axes = tensor->ndim;
  gssize packed_stride = 1;
  for (int axis = self->axes - 1; axis >= 0; axis--) {
    self->shape[axis] = tensor->shape[axis];
    self->strides[axis] =
        (tensor->strides ? tensor->strides[axis] : packed_stride) * self->item_size;
    packed_stride *= self->shape[axis];
  }
  return TRUE;
}

/* NumPy asks for huge pages for a large array, but other libraries do not. Mapping and freeing
 * small ones takes several times as long as computing what they hold. */
static void
ask_for_huge_pages (const SpecArray *self)
{
  const gsize bytes = spec_array_count_bytes (self),
              skew = -(guintptr) self->data % HUGE_PAGE_BYTES;
  if (self->device == SPEC_ON_HOST && bytes >= 2 * HUGE_PAGE_BYTES)
    madvise (self->data + skew, (bytes - skew) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

gboolean
spec_array_open (SpecArray *self, PyObject *object, gboolean writes)
{
  self->buffer.obj = NULL;
  if (object == Py_None) {
    self->data = NULL;
    self->device = SPEC_ON_HOST;
    self->axes = 0;
    self->item_size = 0;
    return TRUE;
  }
  if (!PyCapsule_CheckExact (object))
    return open_buffer (self, object, writes);
  const gboolean is_open = open_capsule (self, object);
  if (is_open && writes)
    ask_for_huge_pages (self);
  return is_open;
}

void
spec_array_close (SpecArray *self)
{
  if (self->buffer.obj)
    PyBuffer_Release (&self->buffer);
}

gboolean
spec_arrays_open (SpecArray *arrays, PyObject *const *objects, int count, guint written)
{
  for (int i = 0; i < count; i++) {
    if (!spec_array_open (&arrays[i], objects[i], (written & 1U << i) != 0)) {
      spec_arrays_close (arrays, i + 1);
      return FALSE;
    }
  }
  return TRUE;
}

void
spec_arrays_close (SpecArray *arrays, int count)
{
  for (int i = 0; i < count; i++)
    spec_array_close (&arrays[i]);
}

gboolean
spec_array_is_packed (const SpecArray *self, char kind, gssize item_size)
{
  gboolean is_in_order = TRUE;
  gssize bytes = self->item_size;
  for (int axis = self->axes - 1; axis >= 0; bytes *= self->shape[axis--])
    is_in_order &= self->shape[axis] == 1 || self->strides[axis] == bytes;
  return self->item_size == item_size && self->kind == kind && (is_in_order || bytes == 0);
}

gsize
spec_array_count_bytes (const SpecArray *self)
{
  gsize bytes = self->item_size;
  for (int axis = 0; axis < self->axes; axis++)
    bytes *= self->shape[axis];
  return bytes;
}
