"""Adds the licences of what an unpacked wheel bundles, and says where the sources are.

Usage: wheel_licences.py FOLDER CONDA_PREFIX
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any

Package = dict[str, Any]  # conda's record of an installed package

# These are compiled into the module, so no file of theirs shows in the wheel.
COMPILED_IN = ["cuda-cudart-static_linux-64", "cuda-cccl_linux-64", "dlpack"]

NOTICE = """\
gpuspectrogram is under the MIT licence. This wheel also holds the software below, as conda-forge
built it. The folder of each name has its licence and its copyright notices.

The libraries in gpuspectrogram.libs are linked dynamically. tools/build-wheel, in gpuspectrogram's
source, has changed them in one way: their file names, their search paths and the names of their
symbols differ, so that they do not clash with a system's own.

For each library under the LGPL or the MPL, the subfolder `recipe` has the patches and the scripts
with which it was built from the source named below. You may change these libraries, and reverse
engineer this wheel to debug such changes. To use a changed library, install it and build
gpuspectrogram from its source with `pip install .`, which links the libraries that it finds.
Whoever passes this wheel on must offer those sources, and gpuspectrogram's, in the same place.
"""


def find_owner(library: Path, packages: list[Package]) -> Package:
    name = re.sub(r"-[0-9a-f]{8}\.", ".", library.name, count=1)  # without auditwheel's hash
    for package in packages:
        if f"lib/{name}" in package["files"]:
            return package
    sys.exit(f"{name} is bundled, but comes from no package of conda-forge")


def find_source(recipe: Path) -> str:
    """Returns the address and the checksum of the archive that a package was built from."""
    rendered = recipe / "rendered_recipe.yaml"
    text = (rendered if rendered.exists() else recipe / "meta.yaml").read_text()
    source = text.partition("source:\n")[2]
    url, checksum = (re.search(rf"\b{key}: (\S+)", source) for key in ["url", "sha256"])
    if not url or not checksum:
        sys.exit(f"{recipe} names no source archive")
    return f"  source: {url[1]}\n  sha256: {checksum[1]}\n"


def copy_licence(package: Package, prefix: Path, to: Path) -> str:
    """Returns the package's paragraph of the notice."""
    info = Path(package["extracted_package_dir"]) / "info"
    shutil.copytree(info / "licenses", to)
    # PCRE2's file there only points to the one among its documents.
    for file in package["files"]:
        if re.fullmatch(r"share/doc/[^/]+/LICEN[CS]E[^/]*", file):
            shutil.copy(prefix / file, to)
    paragraph = f"{package['name']} {package['version']}: {package['license']}\n"
    if re.search("GPL|MPL", package["license"]):
        shutil.copytree(info / "recipe", to / "recipe")
        paragraph += find_source(info / "recipe")
    return paragraph


def main(folder: Path, prefix: Path) -> None:
    packages = [json.loads(file.read_text()) for file in prefix.glob("conda-meta/*.json")]
    by_name = {package["name"]: package for package in packages}
    owners = {find_owner(file, packages)["name"] for file in folder.glob("gpuspectrogram.libs/*")}
    (metadata,) = folder.glob("*.dist-info")
    licences = metadata / "licenses"
    paragraphs = [
        copy_licence(by_name[name], prefix, licences / name)
        for name in sorted(owners.union(COMPILED_IN))
    ]
    (licences / "NOTICE").write_text("\n".join([NOTICE, *paragraphs]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
