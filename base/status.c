#include "base/status.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

void pod_error_set(pod_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    /* Quoted input must not break the line, or steer the terminal. */
    for (char *at = err->message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = isspace((unsigned char)*at) ? ' ' : '?';
}

void pod_error_locate(pod_error *err, const char *place_format, ...)
{
    pod_error cause = *err;
    char place[sizeof err->message / 2];
    va_list args;
    va_start(args, place_format);
    vsnprintf(place, sizeof place, place_format, args);
    va_end(args);
    pod_error_set(err, "%s: %s", place, cause.message);
}
