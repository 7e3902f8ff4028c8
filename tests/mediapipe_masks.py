"""Run in MediaPipe's own environment: mediapipe_masks.py MODEL OUT IMAGE..."""

import sys
from pathlib import Path

import mediapipe
import numpy as np
from mediapipe.tasks.python import vision

model, out, *images = sys.argv[1:]
with vision.ImageSegmenter.create_from_model_path(model) as segmenter:
    print(*segmenter.labels)
    for path in map(Path, images):
        result = segmenter.segment(mediapipe.Image.create_from_file(str(path)))
        confidence = result.confidence_masks[0].numpy_view().squeeze()
        np.save(Path(out, path.stem), (confidence > 0.5).astype(np.uint8))
