"""BiUNet (Dong et al.) on QaTa-COV19 v2. The paper's figures have not been reproduced with it.

    kerasseg fit recipes/biunet_qata_cov19.py --data QaTa-COV19-v2 --classes background,infection

The folder is the official download, with `Train Set` and `Test Set`. A fifth of the training
patients are held out for validation. For the authors' own validation images, most of whose
patients are in training too, list their names in a text file and add `--set val_names=FILE`.
The baselines and ablations are those of biunet_monuseg.py.
"""

from functools import partial

import biunet_monuseg

import kerasseg

DATA = kerasseg.datasets.QATA_COV19
recipe = partial(biunet_monuseg.recipe, batch_size=24, learning_rate=3e-4, patient=r"sub-S\d+")
