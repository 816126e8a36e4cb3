"""Runs in MLServer's own environment. It stores nothing."""

import numpy as np
from mlserver import MLModel
from mlserver.codecs import NumpyCodec
from mlserver.types import InferenceResponse

from .pca import Pca


class PcaModel(MLModel):
    async def load(self):
        self._pca = Pca(np.load("normal.npy"))
        return True

    async def predict(self, payload):
        t2, spe = self._pca.score(NumpyCodec.decode_input(payload.inputs[0]))
        outputs = [NumpyCodec.encode_output("t2", t2), NumpyCodec.encode_output("spe", spe)]
        return InferenceResponse(model_name=self.name, outputs=outputs)
