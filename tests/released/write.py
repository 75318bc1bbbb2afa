"""Wrote 8ab4ee4.zip, which is frozen. It runs that release's own command, in an empty folder.

python write.py CHECKOUT_OF_THE_RELEASE /studio/acme 8ab4ee4.zip
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image, ImageDraw

release, project, archive = (Path(word).resolve() for word in sys.argv[1:])
FOLDERS = "--products products --backgrounds backgrounds"


def carecom(line):
    command = [sys.executable, "-m", "carecom_core", *line.split()]
    subprocess.run(command, cwd=project, env=os.environ | {"PYTHONPATH": str(release)})


def reject(out, name, table, **edits):
    """As ticking a picture in the review sheet and saving the CSV does."""
    sheet = (project / out / "review.html").read_text()
    entries = json.loads(re.search(r'id="entries">(.*?)</script>', sheet)[1])
    (row,) = (entry["row"] for entry in entries if entry["picture"] == name)
    with (project / table).open("w", newline="") as file:
        csv.writer(file).writerows([row, (row | edits).values()])


for folder in ("products", "backgrounds"):
    (project / folder).mkdir()
for name, colour in (("mug", "red"), ("vase", "blue")):
    product = Image.new("RGBA", (60, 70))
    ImageDraw.Draw(product).ellipse((8, 5, 52, 65), colour)
    product.save(project / f"products/{name}.png")
for name, turn in (("desk", 0), ("shelf", 90)):
    plate = Image.linear_gradient("L").rotate(turn).resize((160, 120))
    plate.convert("RGB").save(project / f"backgrounds/{name}.png")

# Placed: a reject, a correction, layers, a second format that has the reject, and a failure.
(project / "backgrounds/broken.png").write_bytes(b"not a picture")
carecom(f"batch {FOLDERS} --out placed --layers png")
(project / "backgrounds/broken.png").unlink()
(project / "one.csv").write_text("product,background\nproducts/mug.png,backgrounds/desk.png\n")
carecom("batch --table one.csv --out placed --format jpg")
reject("placed", "mug/desk.png", "rejects.csv")
carecom("batch --table rejects.csv --out placed --layers png")
row = 'product,background,box\nproducts/vase.png,backgrounds/shelf.png,"{}"\n'
(project / "box.csv").write_text(row.format("10,20,60,90"))
carecom("batch --table box.csv --out placed --layers png")

# Boxed: the table's own box is rejected for another.
carecom("batch --table box.csv --out boxed")
reject("boxed", "vase/shelf.png", "rebox.csv", box="90 20 140 90")
carecom("batch --table rebox.csv --out boxed")

# Drawn: with an adapter that the job trains.
model = "--renderer carecom --checkpoint miniature --steps 2"
carecom(f"batch --table box.csv --out drawn {model} --finetune 1")

shutil.copytree(
    release / "workflows", project / "workflows", ignore=shutil.ignore_patterns("*.jpg")
)
shutil.make_archive(archive.with_suffix(""), "zip", project)
