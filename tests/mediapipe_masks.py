"""In MediaPipe's own environment, turn frames.npy into masks.npz: mediapipe_masks.py MODEL DIR"""

import sys
from pathlib import Path

import mediapipe
import numpy as np
from mediapipe.tasks.python import BaseOptions, vision

model, folder = sys.argv[1], Path(sys.argv[2])
options = vision.ImageSegmenterOptions(BaseOptions(model), output_category_mask=True)
confidence, category = [], []
with vision.ImageSegmenter.create_from_options(options) as segmenter:
    print(*segmenter.labels)
    for frame in np.load(folder / "frames.npy"):
        result = segmenter.segment(mediapipe.Image(mediapipe.ImageFormat.SRGB, frame))
        confidence.append(result.confidence_masks[0].numpy_view().squeeze().copy())
        category.append(result.category_mask.numpy_view().squeeze().copy())
np.savez(folder / "masks.npz", confidence=confidence, category=category)
