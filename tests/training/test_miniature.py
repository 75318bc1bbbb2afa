"""Quick, seeded forms of what benchmarks/ablation.py measures."""

import numpy as np
import pytest

from carecom_core.lab.evaluation.scores import DinoIdentity
from carecom_core.lab.evaluation.trace import Trace
from carecom_core.lab.miniature import GUIDANCE
from carecom_core.lab.miniature.showcase import Trial, draw_trials, features
from carecom_core.renderers.carecom.model.diffusers_model import DiffusersModel
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.switches import TABLE_3

RECIPE = Recipe(steps=10, guidance=GUIDANCE)


@pytest.fixture(scope="module")
def study(miniature):
    model = DiffusersModel(miniature)
    trials = [Trial.of(f"quick/{n}", miniature.architecture) for n in range(12)]
    return model, trials, features(model, [trial.views for trial in trials])


def test_it_draws_the_object_that_it_is_shown(study):
    (model, trials, views), dino = study, DinoIdentity()

    def scores(shown):
        drawn = zip(
            trials,
            draw_trials(model, trials, Tokens.of(shown), recipe=RECIPE),
            strict=True,
        )
        return np.array(
            [
                (dino.score(p, t.box, [t.truth]), np.abs(p - t.window)[t.box.slices].mean())
                for t, p in drawn
            ]
        ).T

    (identity, error), (other_identity, other_error) = scores(views), scores(views.roll(1, 0))
    assert identity.mean() > other_identity.mean() + 3
    assert error.mean() < 0.6 * other_error.mean()


def test_calibrated_global_tokens_are_nearer_the_truth_and_get_nearer(study):
    model, trials, views = study
    trace = Trace(Tokens.of(views), features(model, [[trial.truth] for trial in trials])[:, 0])
    draw_trials(
        model, trials, trace.tokens, recipe=RECIPE, on_step=lambda _, t: trace.record_tokens(t)
    )
    original, by_step = trace.distances()["global"]
    early, late = (half.mean() for half in np.array_split(np.array(by_step), 2))
    assert max(by_step) < original / 2
    assert late < early


def test_calibration_removes_some_of_the_error_that_the_true_view_would(study):
    model, trials, views = study

    def error(shown, row):
        drawn = draw_trials(model, trials, Tokens.of(shown), recipe=RECIPE, switches=TABLE_3[row])
        return np.mean(
            [np.abs(p - t.window)[t.box.slices].mean() for t, p in zip(trials, drawn, strict=True)]
        )

    ceiling = error(features(model, [[trial.truth] for trial in trials]), "ObjectStitch")
    assert ceiling < error(views, "CareCom") < 0.95 * error(views, "ObjectStitch")
