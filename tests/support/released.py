"""What release 0.1.0, commit 8ab4ee4, stored. `tests/released/write.py` tells how it was made."""

import json
import zipfile

from support.inputs import ROOT

ARCHIVE = ROOT / "tests/released/8ab4ee4.zip"
HOME = "/studio/acme"


def unpack(folder, *, moved=False):
    """Unless it was `moved`, the project is as if the release had run in `folder`."""
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(folder)
    for path in [] if moved else folder.rglob("*"):
        if path.suffix in {".json", ".csv", ".html"}:
            path.write_text(path.read_text().replace(HOME, folder.as_posix()))
    return folder


def workflows():
    with zipfile.ZipFile(ARCHIVE) as archive:
        names = (n for n in archive.namelist() if n.startswith("workflows/") and n.endswith("json"))
        return {
            name[len("workflows/") : -len(".json")]: json.loads(archive.read(name))
            for name in names
        }
