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
Path(sys.argv[2]).write_text(json.dumps(list(commands.values())))
print(*sorted(commands), sep="\n")
