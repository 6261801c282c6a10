/* What to tell someone who gives a command a flag that it does not have. */
#ifndef POD_STUDIES_FLAG_ADVICE_H
#define POD_STUDIES_FLAG_ADVICE_H

#include "studies/request.h"

/* Ends an error: "did you mean '--seq'?", or failing that, where the flags are listed. */
const char *pod_advise_on_flag(pod_arena *arena, const pod_request *request, const char *flag);

#endif
