"""Kill `bt`, or fill its disk, at the Nth thing that it changes in an install tree."""

import os
import subprocess

from support.sandbox import WITHOUT_ROOT

_SOURCE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pid_t top;
__attribute__((constructor)) static void remember(void) { top = getpid(); }

/* The count is the length of a file, so that all of bt's processes share it. */
static int fails(int directory, const char *path, int takes_room) {
    char link[64], folder[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", directory);
    if (path[0] != '/' && readlink(link, folder, sizeof folder - 1) > 0) path = folder;
    if (!strstr(path, "/prefix/software") && !strstr(path, "/prefix/modules")) return 0;
    int counter = open(getenv("FAULT_COUNT"), O_WRONLY | O_APPEND), killing = getenv("FAULT")[0] == 'k';
    int counted = (killing || takes_room) && write(counter, "x", 1) == 1;
    long number = lseek(counter, 0, SEEK_END);
    close(counter);
    if (!counted || number < atol(getenv("FAULT_AT"))) return 0;
    if (killing) kill(top, SIGKILL), raise(SIGKILL);
    errno = ENOSPC;
    return 1;
}

#define WRAP(name, parameters, arguments, directory, path, takes_room) \
    int name parameters { \
        return fails(directory, path, takes_room) ? -1 : ((int (*) parameters)dlsym(RTLD_NEXT, #name)) arguments; \
    }
WRAP(mkdir, (const char *a, mode_t m), (a, m), -1, a, access(a, F_OK))
WRAP(symlink, (const char *a, const char *b), (a, b), -1, b, 1)
WRAP(rename, (const char *a, const char *b), (a, b), -1, b, 1)
WRAP(renameat2, (int f, const char *a, int g, const char *b, unsigned h), (f, a, g, b, h), -1, b, 1)
WRAP(fsync, (int f), (f), f, "", 1)
WRAP(rmdir, (const char *a), (a), -1, a, 0)
WRAP(unlinkat, (int f, const char *a, int g), (f, a, g), f, a, 0)
int unlink(const char *a) { return faccessat(AT_FDCWD, a, F_OK, AT_SYMLINK_NOFOLLOW) ? -1 : unlinkat(AT_FDCWD, a, 0); }
"""
USERS = {
    "root": [] if os.geteuid() == 0 else ["unshare", "--map-root-user"],
    "user": WITHOUT_ROOT,
}
"""The command prefix that runs `bt` as each kind of user. A mapped user has none of root's powers."""


class Faults:
    def __init__(self, folder):
        self._library, self._count = folder / "faults.so", folder / "faults.count"
        subprocess.run(
            ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", self._library], input=_SOURCE, text=True, check=True
        )

    def at(self, number, kind):
        """The variables for one command. `kind` is kill or full."""
        self._count.write_text("")
        self._number = number
        return {
            "LD_PRELOAD": str(self._library),
            "FAULT": kind,
            "FAULT_AT": str(number),
            "FAULT_COUNT": str(self._count),
        }

    @property
    def struck(self):
        return self._count.stat().st_size >= self._number
