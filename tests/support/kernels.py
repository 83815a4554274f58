"""Run a command as on a kernel that lacks namespaces, Landlock or both. A seccomp filter fails their system calls."""

import subprocess

_SOURCE = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FAIL(call, error, wanted) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, wanted ? call : ~0u, 0, 1), \
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error)

int main(int count, char **words) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        FAIL(SYS_unshare, EPERM, strcmp(words[1], "namespaces")),
        FAIL(SYS_landlock_create_ruleset, ENOSYS, strcmp(words[1], "landlock")),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) return 99;
    return execvp(words[2], words + 2);
}
"""
HELD = {"both": "namespaces", "namespaces": "namespaces", "landlock": "landlock", "neither": "unconfined"}
"""What each kernel has, with the word for what then confines a site's own build."""


def kernel_with(what, folder):
    """The command prefix for one of HELD."""
    program = folder / "kernel-with"
    if what != "both" and not program.exists():
        subprocess.run(["gcc", "-xc", "-", "-o", program], input=_SOURCE, text=True, check=True)
    return [] if what == "both" else [str(program), what]
