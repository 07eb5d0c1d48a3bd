#include "cuda/api-cufft.h"

#include <cufft.h>
#include <dlfcn.h>

G_STATIC_ASSERT (SPEC_CUFFT_NO_MEMORY == SPEC_CUFFT_BASE + CUFFT_ALLOC_FAILED);
G_STATIC_ASSERT (SPEC_CUFFT_INTERNAL == SPEC_CUFFT_BASE + CUFFT_INTERNAL_ERROR);

#define LIBRARY "libcufft.so." G_STRINGIFY (CUFFT_VER_MAJOR)

/* clang-format off */
#define FUNCTIONS(X) \
  X (cufftGetVersion) X (cufftCreate) X (cufftSetAutoAllocation) X (cufftMakePlan1d) \
  X (cufftSetWorkArea) X (cufftSetStream) X (cufftExecC2C) X (cufftDestroy)
/* clang-format on */

#define DECLARE(name) __typeof__ (name) *name;
static struct {
  FUNCTIONS (DECLARE)
} cufft;

static void *
find_library (void)
{
  /* The calls that we make are the same in cuFFT 11 and 12, which come with CUDA 12 and 13. So the
   * other one serves where the toolkit's own is missing. */
  const int versions[] = {CUFFT_VER_MAJOR, CUFFT_VER_MAJOR == 12 ? 11 : 12};
  /* A toolkit's folder is often not on the loader's path. */
  const char *const folders[] = {"",
#ifdef SPEC_CUDA_LIBRARY_DIR
      SPEC_CUDA_LIBRARY_DIR "/",
#endif
      "/usr/local/cuda/lib64/"};

  void *library = NULL;
  for (gsize v = 0; v < G_N_ELEMENTS (versions); v++) {
    for (gsize f = 0; !library && f < G_N_ELEMENTS (folders); f++) {
      g_autofree char *path = g_strdup_printf ("%slibcufft.so.%d", folders[f], versions[v]);
      library = dlopen (path, RTLD_NOW | RTLD_LOCAL);
    }
  }
  return library;
}

static gpointer
open_library (gpointer unused)
{
  void *library = find_library ();
#define LOOK_UP(name) &&(cufft.name = dlsym (library, #name))
  return GINT_TO_POINTER (library FUNCTIONS (LOOK_UP));
}

static gboolean
is_available (void)
{
  static GOnce once = G_ONCE_INIT;
  return g_once (&once, open_library, NULL) != NULL;
}

static SpecStatus
status_of (cufftResult result)
{
  return result == CUFFT_SUCCESS ? SPEC_STATUS_OK : SPEC_CUFFT_BASE + (int) result;
}

int
spec_cufft_version (void)
{
  int version = 0;
  return is_available () && cufft.cufftGetVersion (&version) == CUFFT_SUCCESS ? version : 0;
}

const char *
spec_cufft_status_text (SpecStatus status)
{
  switch (status) {
    case SPEC_STATUS_NO_CUFFT:
      return LIBRARY " is not on the library path";
    case SPEC_CUFFT_NO_MEMORY:
      return "CUFFT_ALLOC_FAILED";
    case SPEC_CUFFT_INTERNAL:
      return "CUFFT_INTERNAL_ERROR";
    case SPEC_CUFFT_BASE + CUFFT_EXEC_FAILED:
      return "CUFFT_EXEC_FAILED";
    case SPEC_CUFFT_BASE + CUFFT_SETUP_FAILED:
      return "CUFFT_SETUP_FAILED";
    case SPEC_CUFFT_BASE + CUFFT_INVALID_SIZE:
      return "CUFFT_INVALID_SIZE";
    default:
      return "see cufftResult";
  }
}

SpecStatus
spec_cufft_plan (guint points, guint batch, int *plan, gsize *work_bytes)
{
  if (!is_available ())
    return SPEC_STATUS_NO_CUFFT;
  cufftResult result = cufft.cufftCreate (plan);
  if (result != CUFFT_SUCCESS)
    return status_of (result);

  result = cufft.cufftSetAutoAllocation (*plan, FALSE);
  if (result == CUFFT_SUCCESS)
    result = cufft.cufftMakePlan1d (*plan, (int) points, CUFFT_C2C, (int) batch, work_bytes);
  if (result != CUFFT_SUCCESS)
    cufft.cufftDestroy (*plan);
  return status_of (result);
}

SpecStatus
spec_cufft_run (int plan, void *rows, void *work, SpecCudaStream *stream)
{
  cufftResult result = cufft.cufftSetStream (plan, (cudaStream_t) stream);
  if (result == CUFFT_SUCCESS && work)
    result = cufft.cufftSetWorkArea (plan, work);
  if (result == CUFFT_SUCCESS)
    result = cufft.cufftExecC2C (plan, rows, rows, CUFFT_FORWARD);
  return status_of (result);
}

void
spec_cufft_free (int plan)
{
  cufft.cufftDestroy (plan);
}
