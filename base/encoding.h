/* Text as editors save it. */
#ifndef POD_BASE_ENCODING_H
#define POD_BASE_ENCODING_H

#include "base/arena.h"

/* Takes UTF-8, UTF-16 with a byte order mark, or else Latin-1, with any line endings. Gives UTF-8
 * with no mark and plain spaces, each line ending in one line feed; or NULL if the bytes are not
 * text. */
char *pod_decode_text(pod_arena *arena, const unsigned char *bytes, size_t count);

/* Turns each byte that is no part of a UTF-8 character into '?'. */
void pod_mend_utf8(char *text);

#endif
