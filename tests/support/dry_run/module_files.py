"""What loading a Lua module file does, as Lua itself finds."""

import subprocess
from pathlib import Path

from support.sandbox import PROGRAMS

_LUA = next((PROGRAMS.parent / "usr" / "bin").glob("lua5.?"), "lua")
_PRELUDE = r"""
local function writing(verb)
    return function(...)
        local words = {verb}
        for _, word in ipairs({...}) do
            words[#words + 1] = type(word) == "table" and table.concat(word, "\31") or tostring(word)
        end
        io.write(table.concat(words, "\31"), "\30")
    end
end
local lmod = {
    pathJoin = function(...) return table.concat({...}, "/") end,
    mode = function() return "load" end,
    LmodVersion = function() return "9" end,
    convertToCanonical = function(version) return version end,
    myShellName = function() return "bash" end,
    isloaded = function() return false end,
    os = {getenv = function(name) if not name:find("^__BT") then return "${" .. name .. "}" end end},
    io = {stderr = {write = function(_, text) writing("message")(text) end}},
    string = string, ipairs = ipairs, pairs = pairs, table = table,
}
setmetatable(lmod, {__index = function(_, verb) return writing(verb) end})
assert(load(io.read("a"), "module", "t", lmod))()
"""


def statements(text):
    """Each call that the file makes of Lmod, as its name and its arguments."""
    done = subprocess.run([_LUA, "-e", _PRELUDE], input=text, capture_output=True, text=True)
    calls = [each.split("\x1f") for each in done.stdout.split("\x1e") if each]
    return [*calls, ["error", done.stderr.partition("\n")[0]]] if done.returncode else calls


def furnish(prefix, paths):
    """Make each of these paths of a prefix, with something in it. A pattern gets one match."""
    (prefix / "lib").mkdir(exist_ok=True)
    if not (prefix / "lib64").exists():
        (prefix / "lib64").symlink_to("lib")
    for path in sorted(paths, key=len, reverse=True):
        place = Path(prefix, path.replace("*", "x"))
        if not place.is_file():
            file = place if place.suffix == ".jar" else place / "file"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()


def paths_in(calls):
    """The paths of the prefix that a module puts on search paths."""
    entries = [words[1] for verb, *words in calls if verb in ("prepend_path", "append_path")]
    return [each.removeprefix("<prefix>/") for each in entries if each.startswith("<prefix>/")]
