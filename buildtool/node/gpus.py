"""The GPUs that this process may use."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.frozen import Frozen

_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


class Gpu(Frozen):
    model: str
    compute_capability: str
    """NVIDIA's compute capability, such as 9.0, or AMD's target, such as gfx90a."""
    memory_bytes: int
    vendor: str = "NVIDIA"
    driver: str = ""


class Gpus(NamedTuple):
    usable: tuple[Gpu, ...]
    error: str
    """Why GPUs that are there cannot be used."""

    @property
    def capabilities(self) -> tuple[str, ...]:
        """The compute capabilities of the NVIDIA GPUs, in order."""
        return tuple(sorted({gpu.compute_capability for gpu in self.usable if gpu.vendor == "NVIDIA"}, key=float))


def find_gpus(environ: Mapping[str, str], root: Path = Path("/")) -> Gpus:
    nvidia, error = _nvidia(environ, root)
    return Gpus((*nvidia, *_amd(environ, root)), error)


def _nvidia(environ: Mapping[str, str], root: Path) -> Gpus:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        absent = error.value in (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
        return Gpus((), "" if absent and not _has_nvidia_card(root) else f"NVIDIA's driver does not work: {error}")
    gpus: dict[str, Gpu] = {}
    problem = ""
    try:
        for index in range(pynvml.nvmlDeviceGetCount()):
            try:
                handle = pynvml.nvmlDeviceGetHandleByIndex(index)
                memory = 0
                with contextlib.suppress(pynvml.NVMLError):  # NVML does not report it with MIG or unified memory.
                    memory = pynvml.nvmlDeviceGetMemoryInfo(handle).total
                capability = "{}.{}".format(*pynvml.nvmlDeviceGetCudaComputeCapability(handle))
                gpu = Gpu(
                    pynvml.nvmlDeviceGetName(handle), capability, memory, driver=pynvml.nvmlSystemGetDriverVersion()
                )
                gpus |= _slices(handle, gpu) or {pynvml.nvmlDeviceGetUUID(handle): gpu}
            except pynvml.NVMLError as error:
                if error.value != pynvml.NVML_ERROR_NO_PERMISSION:  # A GPU that we may not open belongs to another job.
                    problem = f"NVIDIA GPU {index} does not work: {error}"
    except pynvml.NVMLError as error:
        problem = f"NVIDIA's driver does not work: {error}"
    finally:
        with contextlib.suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()
    visible = _visible(list(gpus), environ.get("CUDA_VISIBLE_DEVICES"))
    return Gpus(tuple(gpus[each] for each in visible), problem)


def _slices(handle: object, whole: Gpu) -> dict[str, Gpu]:
    """The MIG slices of a GPU that this process may use, by their ids. Each counts as a GPU."""
    import pynvml

    slices = {}
    with contextlib.suppress(pynvml.NVMLError):  # Most GPUs have no MIG.
        for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
            with contextlib.suppress(pynvml.NVMLError):  # The place is empty, or the slice is another job's.
                part = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index)
                memory = pynvml.nvmlDeviceGetMemoryInfo(part).total
                slices[pynvml.nvmlDeviceGetUUID(part)] = whole.replace(memory_bytes=memory)
    return slices


def _visible(ids: Sequence[str], chosen: str | None) -> list[str]:
    """The GPU ids that a *_VISIBLE_DEVICES value selects.

    As in CUDA, it holds indexes or id prefixes, and is read up to the first that names no GPU.
    """
    if chosen is None:
        return list(ids)
    visible: list[str] = []
    for word in map(str.strip, chosen.split(",")):
        if word.isdecimal():
            found = list(ids[int(word) :][:1])
        else:
            found = [each for each in ids if word.startswith(("GPU-", "MIG-")) and each.startswith(word)]
        if word.startswith("MIG-") and not found:  # An old driver's name for a slice, which NVML does not give.
            found = [each for each in ids if each not in visible][:1]
        if len(found) != 1 or found[0] in visible:
            break
        visible += found
    return visible


def _has_nvidia_card(root: Path) -> bool:
    return any(
        _read(device / "vendor") == _NVIDIA and _read(device / "class").startswith(_DISPLAY_CLASS)
        for device in root.glob("sys/bus/pci/devices/*")
    )


def _amd(environ: Mapping[str, str], root: Path) -> list[Gpu]:
    gpus: dict[str, Gpu] = {}
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*"), key=lambda path: path.name.zfill(4)):
        facts = _properties(node)
        if target := facts.get("gfx_target_version"):  # 90010 means gfx90a. A CPU has 0.
            name = f"gfx{target // 10000}{target // 100 % 100:x}{target % 100:x}"
            model = _read(root / f"sys/class/drm/renderD{facts.get('drm_render_minor')}/device/product_name")
            memory = sum(_properties(bank).get("size_in_bytes", 0) for bank in node.glob("mem_banks/*"))
            gpus[f"GPU-{facts.get('unique_id') or len(gpus):016x}"] = Gpu(model or f"AMD {name}", name, memory, "AMD")
    return [gpus[each] for each in _visible(list(gpus), environ.get("ROCR_VISIBLE_DEVICES"))]


def _properties(folder: Path) -> dict[str, int]:
    return {name: int(value) for name, value in re.findall(r"(?m)^(\w+) (\d+)$", _read(folder / "properties"))}


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
