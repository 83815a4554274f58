"""The part of the easyblocks' contract test that runs inside `bt`. Its text becomes part of a site's easyblock file."""

import json

from buildtool.build.api import BuildError

MARK = "sanity check of the easyblock: "


class Probe:
    """A first base class that lets an easyblock through any plan, and logs what its real sanity check consists of."""

    eula = ""

    def tools(self, recipe):
        return ()

    def problems(self, recipe):
        return ()

    def sanity_paths(self, build):
        paths, commands = super().sanity_paths(build), super().sanity_commands(build)
        found = {
            "paths": paths,
            "commands": commands if isinstance(commands, str) else list(commands),
            "presence_test": self.presence_test(build, self.default_module(build)),
            "syntax_error_in_check": self._syntax_error_in_check(build),
        }
        build.tell(MARK + json.dumps(found))
        return paths

    def _syntax_error_in_check(self, build):
        """An empty prefix fails before `check` is called, so it is called here, with a bash that only parses."""
        build.env["SHELLOPTS"] = "noexec"
        try:
            self.check(build)
        except BuildError as error:
            if "exited with status" in str(error):  # Any other is about the output, of which there is none.
                return str(error)
        finally:
            del build.env["SHELLOPTS"]
        return ""
