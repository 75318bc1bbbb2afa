"""What a release stored must open in every later one. These inputs are frozen: add, never edit."""

import json

import pytest

from carecom_core.jobs.store import Store
from ftopnet_core.support.errors import UserError

RECORD_V1 = """{
  "format_version": 1, "output": "mug/desk.png", "product": "/in/mug", "background": "/in/desk.jpg",
  "view": null, "adapter": null, "variant": 1,
  "request": {"views": ["aa"], "background": "bb", "adapter": null, "box": null, "place": 1,
              "seed": 7, "settings": {"renderer": "exact"}},
  "files": {"mug/desk.png": {"sha256": "cc", "size": 3, "modified_ns": 4, "earlier": null}},
  "box": [1, 2, 30, 40], "enlargement": 2.5, "flags": [{"kind": "enlarged", "message": "soft"}],
  "notes": [], "error": null, "rejected": [], "finished": "2027-01-02T00:00:00+00:00", "seconds": 0.1
}"""


def stored(folder, text):
    path = folder / "_carecom/records/dd8dcf4a118969ffc14321d4.json"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return Store(folder).record("mug/desk.png")


def test_a_version_1_record_opens_whole(tmp_path):
    assert json.loads(stored(tmp_path, RECORD_V1).model_dump_json()) == json.loads(RECORD_V1)


def test_a_later_record_is_refused(tmp_path):
    with pytest.raises(UserError, match="written by a later release"):
        stored(tmp_path, RECORD_V1.replace('"format_version": 1', '"format_version": 2'))
