from importlib.metadata import requires

from packaging.requirements import Requirement

from support.inputs import ROOT


def test_the_library_needs_what_the_pack_needs_with_any_later_diffusers():
    lines = (ROOT / "requirements.txt").read_text().replace(",<0.36", "").splitlines()
    pack = {Requirement(line) for line in lines if not line.startswith("#")}
    assert pack == {
        each for each in map(Requirement, requires("comfyui-carecom")) if not each.marker
    }
