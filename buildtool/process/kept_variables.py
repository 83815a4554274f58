"""The user's variables that a build may see."""

from buildtool.settings.values import Settings

_ALLOWED = ("USER", "LOGNAME", "TZ", "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def kept_variables(settings: Settings) -> dict[str, str]:
    return {name: settings.environ[name] for name in _ALLOWED if name in settings.environ} | settings.kept_env
