"""The list of nodes."""

from comfy_api.latest import ComfyExtension, io

from . import (
    ablation,
    catalogue,
    compose,
    cutting,
    files,
    finishing,
    lists,
    model,
    placement,
    steps,
    training,
)
from .host import folders


class CareComExtension(ComfyExtension):
    async def on_load(self) -> None:
        folders.register()

    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return [
            placement.PredictPlacement,
            model.EncodeReferences,
            model.Calibrate,
            compose.CompositeSampler,
            training.Finetune,
            compose.ExactComposite,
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
        ]
