"""Usage: unique_commands.py IN OUT

Copies a compilation database, keeping one command for each C source, and prints the sources.
"""

import json
import sys
from pathlib import Path

commands = {
    Path(entry["directory"], entry["file"]).resolve(): entry
    for entry in reversed(json.loads(Path(sys.argv[1]).read_text()))
    if entry["file"].endswith(".c")
}
for entry in commands.values():
    # Clang cannot read GCC's precompiled header.
    entry["command"] = entry["command"].replace(" -fpch-preprocess -include gstreamer.h", "")
Path(sys.argv[2]).write_text(json.dumps(list(commands.values())))
print(*sorted(commands), sep="\n")
