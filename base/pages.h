/* Memory for large arrays, in huge pages where the host has them.
 *
 * A run frees and makes arrays of the same sizes over and over, and a page that is new to the
 * process costs ten times as much as filling it. So what is given back is kept for the next array,
 * on any thread. The process never grows while more than a little of that lies unused. */
#ifndef POD_BASE_PAGES_H
#define POD_BASE_PAGES_H

#include <stddef.h>

/* Uninitialised, and on a page boundary. NULL if the host has no more. */
void *pod_pages_take(size_t bytes);
/* `bytes` is what was asked for. */
void pod_pages_give_back(void *pages, size_t bytes);

#endif
