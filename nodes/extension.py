"""The list of nodes."""

import logging

from comfy_api.latest import ComfyExtension, io

from . import (
    ablation,
    catalogue,
    compose,
    cutting,
    editor,
    files,
    finishing,
    framing,
    lists,
    model,
    placement,
    steps,
    training,
)
from .host import errands, folders, routes


class CareComExtension(ComfyExtension):
    async def on_load(self) -> None:
        logging.getLogger("pyvips").setLevel(logging.WARNING)  # It remarks on every picture.
        folders.register()
        routes.register()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            placement.PredictPlacement,
            model.EncodeReferences,
            model.Calibrate,
            compose.CompositeSampler,
            training.Finetune,
            editor.Editor,
            compose.ExactComposite,
            compose.EditSource,
            framing.Group,
            framing.CropAround,
            catalogue.Catalogue,
            model.LoadModel,
            model.LoadAdapter,
            steps.CutWindow,
            steps.Conditioning,
            steps.Stitch,
            finishing.BackgroundBack,
            finishing.DetailBack,
            finishing.ColourLock,
            finishing.SplitLayers,
            files.LoadPictures,
            files.LoadProducts,
            cutting.CutOut,
            lists.AddViews,
            lists.Pair,
            files.SavePicture,
            ablation.Score,
            ablation.TraceCalibration,
            ablation.Grid,
            errands.Errand,
        ]
