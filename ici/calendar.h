/* Events in order of time. This is a radix heap: time never runs backwards, so an event only has
 * to be filed under the highest bit in which it differs from now. The many events that a
 * collective has at one instant then cost no comparisons. */
#ifndef POD_ICI_CALENDAR_H
#define POD_ICI_CALENDAR_H

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct pod_appointment {
    int64_t time_ps;
    int subject;
} pod_appointment;

/* Empty when zeroed, apart from its arena. */
typedef struct pod_calendar {
    pod_arena *arena;
    int64_t now_ps;
    POD_LIST(pod_appointment) buckets[64];
} pod_calendar;

void pod_calendar_add(pod_calendar *calendar, int64_t time_ps, int subject);

/* Takes an earliest event and moves the clock to it. Gives false when there is none. */
bool pod_calendar_next(pod_calendar *calendar, int *out_subject);

#endif
