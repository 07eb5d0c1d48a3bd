"""Gives the functions of an unpacked wheel's bundled libraries names of their own.

Usage: wheel_symbols.py FOLDER

auditwheel renames the libraries, but not what is in them. Where the process has also loaded the
system's GLib, as with PyGObject, the loader would take each function from that one if it is there,
and from ours if not. The two would then work on each other's data.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = "gpuspectrogram_"


def list_exports(library: Path) -> set[str]:
    command = ["x86_64-conda-linux-gnu-nm", "--dynamic", "--defined-only", str(library)]
    rows = (line.split() for line in subprocess.check_output(command, text=True).splitlines())
    # Symbols of kind A are the names of versions.
    return {name.partition("@")[0] for _, kind, name in rows if kind != "A"}


def main(folder: Path) -> None:
    libraries = sorted(folder.glob("gpuspectrogram.libs/*"))
    names = sorted({name for library in libraries for name in list_exports(library)})
    with tempfile.NamedTemporaryFile("w") as renames:
        renames.writelines(f"{name} {PREFIX}{name}\n" for name in names)
        renames.flush()
        for file in [*libraries, *folder.glob("gpuspectrogram/*.so")]:
            subprocess.run(["patchelf", "--rename-dynamic-symbols", renames.name, file], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
