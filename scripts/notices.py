"""Gather the licences of all that a release carries: notices.py FOLDER LIBRARY..

They are those of the crates that are compiled in, and of the Debian packages that the libraries come from.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

COMMON = Path("/usr/share/common-licenses")
SOURCES = """\
These libraries are Debian's, with no change but to the names by which they find one another. Each can be replaced by
another build. `apt-get source PACKAGE=VERSION` fetches the source of one.

"""


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def debian(folder: Path, libraries: list[str]) -> None:
    sources = set()
    for library in libraries:
        package = output_of("dpkg-query", "--search", f"*/{Path(library).resolve().name}").partition(":")[0]
        notice = Path("/usr/share/doc", package, "copyright").read_text()
        (folder / package).write_text(notice)
        sources.add(output_of("dpkg-query", "--show", "--showformat=${source:Package}=${source:Version}\n", package))
        # A notice leaves the text of a well-known licence to the system.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", notice):
            if (COMMON / name).is_file():
                shutil.copy(COMMON / name, folder)
    (folder / "SOURCES").write_text(SOURCES + "".join(sorted(sources)))


def crates(folder: Path) -> None:
    roots = ["--package=esmc-cli", "--package=esmc-python"]
    tree = output_of("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", *roots)
    used = {tuple(line.split()[:2]) for line in tree.splitlines()}
    host = output_of("rustc", "--print=host-tuple").strip()
    metadata = json.loads(output_of("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={host}"))
    with (folder / "rust-crates").open("w") as notices:
        for crate in metadata["packages"]:
            if crate["source"] and (crate["name"], f"v{crate['version']}") in used:
                notices.write(f"==== {crate['name']} {crate['version']}: {crate['license']}\n\n")
                for file in sorted(Path(crate["manifest_path"]).parent.rglob("*")):
                    if file.is_file() and file.name.upper().startswith(("LICENSE", "LICENCE", "COPYING", "NOTICE")):
                        notices.write(file.read_text(errors="replace") + "\n")


if __name__ == "__main__":
    debian(Path(sys.argv[1]), sys.argv[2:])
    crates(Path(sys.argv[1]))
