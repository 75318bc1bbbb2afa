import pytest
import torch

from carecom_core.renderers.carecom.model import kernel
from carecom_core.renderers.carecom.model.calibrated_unet import load_unet
from carecom_core.renderers.carecom.model.calibration import Calibration, Calibrator, Calibrators
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.sampling_step import context_of
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.switches import TABLE_3, Switches
from carecom_core.renderers.carecom.training.losses import calibration_targets
from support.commands import run_python, words
from support.inputs import ROOT


@pytest.fixture(scope="module")
def model(miniature):
    return DiffusersModel(miniature, "fp32", torch.device("cpu"))


@pytest.fixture
def case():
    torch.manual_seed(0)
    return torch.randn(2, 9, 16, 16), torch.tensor([500]), Tokens.of(torch.randn(1, 3, 17, 96))


def predict(model, case, calibrators=None, switches=Switches()):
    """Row 0 is conditional and row 1 unconditional."""
    inputs, timestep, tokens = case
    calibration = calibrators and Calibration(calibrators, model.encoder.proj_out, switches)
    with torch.no_grad():
        return model.denoiser(
            inputs, timestep, context_of(model.encoder, tokens), tokens, calibration
        )


def error(found, expected):
    return float((found - expected).norm() / expected.norm())


def test_both_unets_match_the_authors(shared, stand_in, host_folder):
    expected = shared / "objectstitch/expected-small.safetensors"
    parity = words(ROOT / "benchmarks/parity.py", checkpoint=stand_in, expected=expected)
    assert run_python(*parity).count(" ok") == 16


def test_our_shortcuts_equal_the_stock_unet_with_a_full_unconditional_context(
    model, miniature, case
):
    context = context_of(model.encoder, case[2])
    both = torch.cat([context.references, context.unconditional.expand_as(context.references)])
    stock = load_unet(miniature, torch.float32)(*case[:2], both).sample
    assert error(predict(model, case).noise, stock) < 1e-5


@pytest.mark.parametrize("row", TABLE_3)
def test_zero_calibrators_change_nothing(model, miniature, case, row):
    calibrated = predict(model, case, Calibrators(miniature.architecture), TABLE_3[row])
    assert error(calibrated.noise, predict(model, case).noise) < 1e-5


def test_trained_calibrators_reach_the_conditional_decoder_alone(model, case):
    middles = []
    with model.denoiser.unet.mid_block.register_forward_hook(lambda *call: middles.append(call[2])):
        plain, calibrated = (
            predict(model, case).noise,
            predict(model, case, model.calibrators).noise,
        )
    assert torch.equal(*middles)
    assert error(calibrated[0], plain[0]) > 1e-4
    assert torch.equal(calibrated[1], plain[1])


def test_a_module_that_is_off_passes_its_tokens_through(model, case):
    calibrated = predict(model, case, model.calibrators, TABLE_3["GRFC"]).calibrated
    assert torch.equal(calibrated.local, case[2].local)
    assert not torch.equal(calibrated.global_, case[2].global_)


def test_equations_2_and_4():
    torch.manual_seed(0)
    calibrator, features, encoded = Calibrator(6, 4), torch.randn(1, 3, 4), torch.randn(1, 5, 6)
    torch.nn.init.normal_(calibrator.value.weight)
    attended = torch.nn.functional.scaled_dot_product_attention(
        features, calibrator.key(encoded), calibrator.value(encoded)
    )
    assert torch.allclose(calibrator(features, encoded), attended + features, atol=1e-6)


def test_each_patch_aims_at_the_most_alike_patch_of_the_truth():
    truth, order = torch.randn(1, 9, 32), torch.randperm(8)
    shuffled = torch.cat([truth[:, :1], 3 * truth[:, 1:][:, order]], dim=1)
    assert torch.equal(
        calibration_targets(Tokens.of(shuffled[None]), truth).local, truth[:, 1:][:, order]
    )


@pytest.mark.parametrize("solver", ["dpmpp_2m", "ddim"])
@pytest.mark.parametrize("steps", [1, 3, 7])
def test_n_steps_are_n_steps(model, case, solver, steps):
    done = []
    latent = model.sample(
        case[0][:1, :4],
        case[0][:1, 4:],
        case[2],
        Recipe(solver, steps),
        on_step=lambda n, _: done.append(n),
    )
    assert done == list(range(1, steps + 1))
    assert latent.isfinite().all()


def test_attention_in_blocks_equals_the_fused_kernel_with_its_gradients(monkeypatch):
    tensors = [torch.randn(2, length, 16, requires_grad=True) for length in (3000, 900, 900)]

    def attended(in_blocks):
        monkeypatch.setattr(kernel, "_fused_is_slow", lambda _: in_blocks)
        result = kernel.attend(*tensors, heads=2)
        return result.detach(), *torch.autograd.grad(result.square().sum(), tensors)

    assert max(map(error, attended(True), attended(False))) < 1e-5
