/* The header of a NumPy .npy file, in versions 1 to 3 of the format. */
#pragma once

#include <glib.h>

#define SPEC_NPY_MAGIC "\x93NUMPY"
#define SPEC_NPY_PREAMBLE_BYTES 12       /* these tell the header's length */
#define SPEC_NPY_MOST_HEADER_BYTES 10012 /* with the preamble; as in numpy.load */
#define SPEC_NPY_MOST_AXES 64

typedef struct {
  char kind; /* NumPy's letter: f, c, i, u and b are numbers, O objects and V records */
  guint item_bytes;
  gboolean big_endian;
  gboolean column_major;
  guint rank;
  guint64 sizes[SPEC_NPY_MOST_AXES];
  gsize data_start;
} SpecNpyHeader;

/* The length of the header that starts with this preamble, or 0 if it is no .npy header. */
gsize spec_npy_measure_header (const guint8 preamble[SPEC_NPY_PREAMBLE_BYTES]);

/* Takes a file's first bytes. Returns FALSE if they hold no whole, sound header. */
gboolean spec_npy_parse_header (const guint8 *bytes, gsize size, SpecNpyHeader *header);

/* Whether the values are real floats of up to 64 bits, or integers. */
gboolean spec_npy_is_real (const SpecNpyHeader *header);

/* Whether the array has the type, the order and the number of axes that our results have. */
gboolean spec_npy_is_like_result (const SpecNpyHeader *header);

/* Such as "(2, 48000)". */
char *spec_npy_dup_shape (const SpecNpyHeader *header);
