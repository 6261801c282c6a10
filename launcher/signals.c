#include "launcher/signals.h"

#include "base/file.h"

#include <signal.h>

/* Dying of the signal, and not by exit(), is what stops a shell's loop too. */
static void clean_up_and_die(int number)
{
    pod_new_files_abandon();
    raise(number);
}

void pod_catch_signals(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (int i = 0; i < POD_COUNT(fatal); i++) {
        struct sigaction action;
        sigaction(fatal[i], NULL, &action);
        /* What nohup or MPI has arranged stays. */
        if (action.sa_handler != SIG_DFL)
            continue;
        action.sa_handler = clean_up_and_die;
        action.sa_flags = SA_RESETHAND;
        sigaction(fatal[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
}
