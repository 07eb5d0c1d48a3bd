/* A NumPy file that grows by rows and can be loaded at any moment. Nothing is buffered: rows are
 * written first, and then the header that counts them. */
#pragma once

#include "engine/plan/shape.h"

#define SPEC_NPY_HEADER_BYTES 128

typedef struct {
  SpecValueType type;
  guint rank; /* of a row: 2 or 3 */
  guint sizes[3];
} SpecRowShape;

/* Such as "(2, 513) float32". Equal shapes have equal texts. */
char *spec_row_shape_to_string (const SpecRowShape *shape);

/* An array's shape as NumPy prints it, such as "(622, 1, 513)". */
char *spec_array_shape_to_string (guint64 rows, const SpecRowShape *shape);

typedef struct SpecNpy SpecNpy;

/* Fails if `path` holds anything but an array of a type and rank that we write. `holds_data`, which
 * may be NULL, tells whether such an array is there. */
gboolean spec_npy_check_replaceable (const char *path, gboolean *holds_data, GError **error);

/* Creates the file if need be, but leaves what it holds until spec_npy_reset (). */
SpecNpy *spec_npy_open (const char *path, GError **error);

/* The same for a file that is open. Takes `fd`. `path` is for messages. */
SpecNpy *spec_npy_new_for_fd (int fd, const char *path);
void spec_npy_close (SpecNpy *npy);

/* Makes the file an array of no rows. */
gboolean spec_npy_reset (SpecNpy *npy, const SpecRowShape *shape, GError **error);

/* On a failure, the whole rows that did fit are kept. */
gboolean spec_npy_append (SpecNpy *npy, const void *rows, gsize count, GError **error);

gboolean spec_npy_flush (SpecNpy *npy, GError **error);

guint64 spec_npy_get_rows (const SpecNpy *npy);
guint64 spec_npy_get_bytes (const SpecNpy *npy);
