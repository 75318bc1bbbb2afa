"""Layers as a PSD, of 8 bits a channel.

It is built from psd-tools' records. That library's layer calls turn transparency into a mask, in a
way that differs between its versions, and draw a preview of their own.
"""

import io

import numpy as np
from psd_tools.constants import ChannelID, ColorMode, Compression, Resource
from psd_tools.psd import PSD
from psd_tools.psd import layer_and_mask as records
from psd_tools.psd.header import FileHeader
from psd_tools.psd.image_data import ImageData
from psd_tools.psd.image_resources import ImageResource, ImageResources, ResoulutionInfo

from carecom_core.imaging.box import Box
from carecom_core.imaging.layers import Layer, Layers, layer_names
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth
from carecom_core.support.errors import UserError

LONGEST_SIDE = 30_000
DEPTH = 8
FIXED_POINT = 2**16
PER_INCH = INCHES = 1

Stored = tuple[records.LayerRecord, records.ChannelDataList]


def encode_psd(layers: Layers, background: Picture) -> bytes:
    if max(background.size) > LONGEST_SIDE:
        raise UserError(f"a PSD is at most {LONGEST_SIDE} pixels a side; save the layers as PNG")
    is_clear = background.alpha is not None
    opacity = np.ones(background.size[::-1]) if background.alpha is None else background.alpha
    stack = [
        _stored("Background", background.frame, background.pixels, opacity),
        *map(_whole_under_its_mask, map(str.title, layer_names(len(layers.members))), layers.stack),
    ]
    info = records.LayerInfo(
        -len(stack) if is_clear else len(stack),  # Negative says that the preview has transparency.
        records.LayerRecords([record for record, _ in stack]),
        records.ChannelImageData([channels for _, channels in stack]),
    )

    composite = layers.onto(background)
    planes = [*np.moveaxis(composite.crop(composite.frame), 2, 0)]  # Over white, as Photoshop's is.
    planes += [] if composite.alpha is None else [composite.alpha]
    width, height = background.size
    header = FileHeader(
        channels=len(planes), height=height, width=width, depth=DEPTH, color_mode=ColorMode.RGB
    )
    preview = ImageData(Compression.RLE)
    preview.set_data([_bytes(plane) for plane in planes], header)

    document = PSD(
        header=header,
        image_resources=_resources(background),
        layer_and_mask_information=records.LayerAndMaskInformation(info),
        image_data=preview,
    )
    file = io.BytesIO()
    document.write(file)
    return file.getvalue()


def _whole_under_its_mask(name: str, layer: Layer) -> Stored:
    """So that a retoucher can move the product out from behind something."""
    alpha, mask = layer.unhidden or (layer.alpha, None)
    return _stored(name, layer.box, layer.colour * (alpha > 0)[..., None], alpha, mask)


def _stored(name: str, box: Box, colour: Array, alpha: Array, mask: Array | None = None) -> Stored:
    bounds = {"top": box.y1, "left": box.x1, "bottom": box.y2, "right": box.x2}
    record = records.LayerRecord(**bounds, name=name, channel_info=[])
    planes = {ChannelID.TRANSPARENCY_MASK: alpha}
    planes |= {ChannelID(index): colour[..., index] for index in range(3)}
    if mask is not None:
        record.mask_data = records.MaskData(**bounds, background_color=255)
        planes[ChannelID.USER_LAYER_MASK] = mask
    channels = records.ChannelDataList()
    for identifier, plane in planes.items():
        channel = records.ChannelData(Compression.RLE)
        channel.set_data(_bytes(plane), *box.size, DEPTH)
        channels.append(channel)
        record.channel_info.append(records.ChannelInfo(identifier))  # Writing fills in its length.
    return record, channels


def _resources(background: Picture) -> ImageResources:
    across, down = (round(dpi * FIXED_POINT) for dpi in background.metadata.dpi)
    contents = {
        Resource.RESOLUTION_INFO: ResoulutionInfo(across, PER_INCH, INCHES, down, PER_INCH, INCHES),
        Resource.ICC_PROFILE: background.profile,
        Resource.XMP_METADATA: background.metadata.xmp,
    }
    resources = ImageResources.new()
    for key, data in contents.items():
        if data:
            resources[key] = ImageResource(key=key, data=data)
    return resources


def _bytes(plane: Array) -> bytes:
    return to_depth(plane, np.uint8).tobytes()
