/* With -Db_pch=true, the targets that have many files parse GStreamer's headers only once. That is
 * half of the time that such a file takes to compile. Each file still includes what it needs. */
#include <gst/gst.h>
