"""A run that only looks."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any

from carecom_core.jobs.job import Job
from carecom_core.jobs.report import Report
from carecom_core.jobs.survey import Survey
from carecom_core.products.listing import listed_facts
from carecom_core.products.reading import read_source
from carecom_core.scene.scene import read_scene
from carecom_core.support.errors import UserError


def dry_run(job: Job) -> Report:
    """List the work, and decode each input that it needs once. Nothing is written."""
    survey = Survey(job, dry=True)
    tasks, exports, bad = survey.sort(job.plan.items)

    @cache
    def problem(read: Callable[[Any], object], source: Hashable) -> str | None:
        try:
            read(source)
        except UserError as error:
            return str(error)
        return None

    for task in tasks:
        item = task.item
        views = survey.inputs.views_of(item)
        problems = [problem(read_source, view) for view in views]
        problems += [problem(listed_facts, item.product), problem(read_scene, item.background)]
        if causes := list(filter(None, problems)):
            bad.append((item, "; ".join(causes)))
        else:
            survey.report.due.append(task.files[0])
    survey.report.due += [export.files[0] for export in exports]
    survey.report.failed = {job.files(item)[0]: cause for item, cause in bad}
    return survey.report
