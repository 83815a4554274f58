"""The secrets that a command knows of."""

from buildtool.base.redaction import Secrets
from buildtool.cli.context import Context
from buildtool.forge.token import stored_token


def secrets_of(context: Context) -> Secrets:
    settings = context.settings
    in_use = context.forge.api.token if "forge" in vars(context) else None
    addresses = (*settings.mirrors, *settings.binary_cache)
    return Secrets(settings.environ, addresses, [stored_token(settings), in_use.value if in_use else ""])
