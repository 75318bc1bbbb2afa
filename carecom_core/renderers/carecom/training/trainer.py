"""The loop behind the finetune node, `carecom finetune`, `carecom pretrain` and the miniature."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import torch
from torch import Tensor

from carecom_core.renderers.carecom.model.replay import Replay
from carecom_core.renderers.carecom.training.examples import Examples
from carecom_core.renderers.carecom.training.objective import Objective
from carecom_core.support.loop import Figures, History, Optimiser, Run, Step, figures

VALIDATIONS = 10
VALIDATION_BATCHES = 4


@dataclass(frozen=True)
class Plan:
    steps: int
    batch_size: int
    references: tuple[int, int]
    """The fewest and the most references in a batch."""
    seed: int = 0
    label: str = ""
    """Whatever else must match for a checkpoint to be resumed."""


def adam(groups: Iterable[tuple[Iterable[Tensor], float]], run: Run) -> Optimiser:
    """Each group is some parameters and their learning rate."""
    return Optimiser(groups, run.team, betas=(0.9, 0.99))


def train(
    objective: Objective,
    optimiser: Optimiser,
    examples: Examples,
    plan: Plan,
    run: Run,
    held_out: Examples | None = None,
) -> History:
    """Lower the objective by changing the optimiser's parameters."""

    def noised_batch(source: Examples, step: Step) -> list[Tensor]:
        batch = source.draw(step.rng, plan.batch_size, step.rng.randint(*plan.references))
        return objective.noised(batch, step)

    @Replay
    def differentiate(*arguments: Tensor) -> dict[str, Tensor]:
        terms = objective.terms(*arguments)
        optimiser.differentiate(objective.total(terms))
        return {name: term.detach() for name, term in terms.items()}

    @torch.no_grad()
    def validate(source: Examples) -> Figures:
        """The same examples and noise each time, so that the curve shows learning alone."""
        steps = (
            Step.seeded(n, VALIDATION_BATCHES, "validation") for n in range(VALIDATION_BATCHES)
        )
        totals = [objective.total(objective.terms(*noised_batch(source, step))) for step in steps]
        return {"validation": float(torch.stack(totals).mean())}

    def take_step(step: Step) -> Figures:
        due = step.number % max(1, plan.steps // VALIDATIONS) == 0 or step.number + 1 == plan.steps
        measured = validate(held_out) if held_out and due and run.team.leads else {}
        terms = differentiate(*noised_batch(examples, step))
        optimiser.update(step)
        return figures(terms) | measured

    rates = [group["peak"] for group in optimiser.adam.param_groups]
    identity = asdict(plan) | {"rates": rates, "subjects": len(examples.subjects)}
    return run.train(take_step, plan.steps, {"optimiser": optimiser}, identity)
