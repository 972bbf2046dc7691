"""A photo as a model's input."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torchvision.ops import roi_align

THUMBNAIL_SIDE = 6
_CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
_CLIP_STD = (0.26862954, 0.26130258, 0.27577711)


def square_pixels(image: Image.Image, side: int) -> Tensor:
    """[3, side, side] from 0 to 1."""
    resized = np.array(image.resize((side, side), Image.Resampling.BICUBIC))
    return torch.from_numpy(resized).permute(2, 0, 1).contiguous() / 255


def thumbnails(pixels: Tensor, boxes: Tensor) -> Tensor:
    """[boxes, THUMBNAIL_SIDE ** 2, 3] from [3, side, side] pixels and boxes as fractions."""
    crops = roi_align(pixels[None], [boxes * pixels.shape[-1]], THUMBNAIL_SIDE, sampling_ratio=2)
    return crops.flatten(2).mT.contiguous()


def clip_normalised(pixels: Tensor) -> Tensor:
    mean, spread = (pixels.new_tensor(rgb)[:, None, None] for rgb in (_CLIP_MEAN, _CLIP_STD))
    return (pixels - mean) / spread
