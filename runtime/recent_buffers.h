/* The buffers that were lately made from the host's memory, so that the other copies of a
 * replicated array can share them. The table belongs to the process, and keeps nothing alive. */
#ifndef POD_RUNTIME_RECENT_BUFFERS_H
#define POD_RUNTIME_RECENT_BUFFERS_H

#include "runtime/buffer.h"

/* Arrays of the host with the same bytes have the same slot. An empty array has -1. */
int pod_recent_slot(const pod_tensor *array);

/* `keeper` is new, and no other thread knows of it. */
void pod_remember_recent(pod_buffer *keeper, int slot);
/* For a keeper whose last share has ended. */
void pod_forget_recent(pod_buffer *keeper);
/* Gives the slot's keeper with one more share, which the caller drops; or NULL. */
pod_buffer *pod_share_recent(int slot);

#endif
