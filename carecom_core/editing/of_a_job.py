"""The editor on one of a job's pictures."""

from dataclasses import replace

from carecom_core.editing.edit import Edit, save_stage
from carecom_core.editing.sitting import Sitting, shares_of, small_plate, small_product
from carecom_core.imaging.files import read_size
from carecom_core.jobs.record import Record
from carecom_core.jobs.remaking import Tools, located, look_of, placing_of
from carecom_core.jobs.store import Store
from carecom_core.jobs.verdicts import keep_edit, recorded, require_untouched
from carecom_core.products.folders import files_of, find_hero, find_views
from carecom_core.products.reading import read_product
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.scene.scene import read_scene
from carecom_core.scene.stage import stage_path
from carecom_core.support.errors import UserError
from carecom_core.support.files import legible


def sitting_for(store: Store, record: Record, tools: Tools) -> tuple[Sitting, Edit]:
    """Also what this picture has of its own."""
    require_untouched(store, record)
    product, plate = (
        located(each, store.root, tools) for each in (record.product, record.background)
    )
    for path in stage_path(plate), *files_of(product):
        tools.permit(path)
    views, whole = find_views(product), read_scene(plate)
    choice, frame = store.decision(record.picture).choice, whole.plate.size
    drawn = record.spot if record.spot and record.spot.fits(frame) and not choice.box else None
    sitting = Sitting.of(
        record.picture,
        small_product(read_product(product, record.view, cutter=tools.cutter)),
        replace(whole, plate=small_plate(whole.plate)),
        placing_of(record, tools).load(),
        Exact(look_of(record)),
        box=shares_of(drawn.on(frame), frame) if drawn else None,
        view_names=[legible(view.photo.name) for view in views],
        plate_file=plate,
    )
    own = shares_of(choice.box.on(frame), frame) if choice.box and choice.box.fits(frame) else None
    view = find_hero(views, choice.view) if choice.view else None
    return sitting, Edit(box=own, view=view, light=choice.light, **dict(choice.touches))


def keep(store: Store, picture: str, sitting: Sitting, edit: Edit, *, everyone: bool) -> None:
    """For `everyone`, it goes into the plate's stage, which this picture then follows too."""
    if sitting.title != picture or not sitting.plate_file:
        raise UserError(f"{picture}: is not the picture that this editor shows")
    if (edit.view or 0) >= len(sitting.view_names):
        raise UserError(f"{picture}: has no such view")
    require_untouched(store, record := recorded(store, picture))
    if everyone:
        save_stage(sitting.plate_file, edit, sitting.box, sitting.profile, record.variant)
        edit = Edit(view=edit.view)
    view = None if edit.view is None else sitting.view_names[edit.view]
    keep_edit(store, picture, edit, read_size(sitting.plate_file), view)
