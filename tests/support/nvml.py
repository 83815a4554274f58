"""A stand-in for NVIDIA's management library, which the real nvidia-ml-py loads."""

import subprocess

_SOURCE = """
#include <stdint.h>
#include <stdio.h>
#include <string.h>
static const struct { const char *name; int major, minor; } gpus[] = {GPUS {0}};
#define GPU gpus[handle - 1]
int nvmlInitWithFlags(unsigned flags) { return STATUS; }
int nvmlShutdown(void) { return 0; }
const char *nvmlErrorString(int status) { return "an error"; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strcpy(text, "580.1"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = sizeof gpus / sizeof *gpus - 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, intptr_t *handle) { *handle = index + 1; return 0; }
int nvmlDeviceGetName(intptr_t handle, char *text, unsigned size) { strcpy(text, GPU.name); return 0; }
#define IS_SLICE (handle > 100)
int nvmlDeviceGetUUID(intptr_t handle, char *text, unsigned size) {
    sprintf(text, IS_SLICE ? "MIG-b%d-0" : "GPU-a%d-0", (int)handle);
    return 0;
}
int nvmlDeviceGetMemoryInfo(intptr_t handle, uint64_t *bytes) { bytes[0] = (IS_SLICE ? 10ULL : 80) << 30; return 0; }
int nvmlDeviceGetMaxMigDeviceCount(intptr_t handle, unsigned *count) { *count = 7; return 0; }
int nvmlDeviceGetMigDeviceHandleByIndex(intptr_t handle, unsigned index, intptr_t *slice) {
    *slice = 100 * handle + index + 1;
    return index < SLICES ? 0 : 6;
}
int nvmlDeviceGetCudaComputeCapability(intptr_t handle, int *major, int *minor) {
    *major = GPU.major, *minor = GPU.minor;
    return 0;
}
"""


def pretend_gpus(bt, *gpus, status=0, slices=0):
    """Make `bt` see these GPUs, each a name and a compute capability. `status` is what starting NVML returns.

    Each GPU is split into that many MIG `slices`.
    """
    folder = bt.top / "driver"
    folder.mkdir(exist_ok=True)
    table = "".join(f'{{"{name}", {capability.replace(".", ", ")}}},' for name, capability in gpus)
    command = [
        "gcc",
        "-shared",
        "-fPIC",
        f"-DGPUS={table}",
        f"-DSTATUS={status}",
        f"-DSLICES={slices}",
        "-xc",
        "-",
        "-o",
        "libnvidia-ml.so.1",
    ]
    subprocess.run(command, input=_SOURCE, text=True, cwd=folder, check=True)
    bt.env["LD_LIBRARY_PATH"] = str(folder)
