"""The ways to score an image: kerasseg's own, and each paper's."""

from dataclasses import dataclass, replace

from kerasseg.data.dataset import Sample
from kerasseg.errors import SettingError
from kerasseg.evaluation.image_scores import ImageScore, score_image
from kerasseg.resizing import DEFAULT_MASK_RESIZE, Size, resize_mask
from kerasseg.runtime.segmenter import Segmenter

DEFAULT_PROTOCOL = "original"


@dataclass(frozen=True)
class Protocol:
    description: str
    size: Size | None = None
    mask_resize: str = DEFAULT_MASK_RESIZE
    empty_dice: float = 1.0

    def score(self, segmenter: Segmenter, sample: Sample) -> ImageScore:
        truth = sample.mask
        if self.size:
            truth = resize_mask(truth, self.size, self.mask_resize)
        prediction = segmenter(sample.image, self.size)
        score = score_image(sample.name, truth, prediction, sample.patient)
        return score if score.classes else replace(score, dice=self.empty_dice)


PROTOCOLS = {
    DEFAULT_PROTOCOL: Protocol(
        "at the original size, with Dice 1 where truth and prediction are both empty"
    ),
    "biunet": Protocol(
        "as in the BiUNet paper: at 224x224, against masks thickened by bilinear resizing, "
        "with Dice 0 where truth and prediction are both empty",
        (224, 224),
        "thick",
        empty_dice=0.0,
    ),
    "bise_unet": Protocol("as in the BiSe-UNet paper: at 256x256", (256, 256)),
}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise SettingError(f"The protocol must be {', '.join(PROTOCOLS)}. Received: {name!r}")
    return PROTOCOLS[name]
