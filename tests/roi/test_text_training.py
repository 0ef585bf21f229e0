import numpy as np
import onnxruntime
import torch
from PIL import Image

from hepascope.learning.liver_data import OutlinedImage
from hepascope.learning.text_training import export, train
from roi.drawn import speckle_fan


def test_the_training_script_makes_a_model_for_pictures_of_any_size(tmp_path):
    Image.fromarray(speckle_fan(np.random.default_rng(0), (240, 320))).save(tmp_path / "scan.png")
    field = [(130, 30), (190, 30), (280, 200), (40, 200)]
    network = train([OutlinedImage(tmp_path / "scan.png", field, [], field)], steps=6)
    export(network, tmp_path / "text.onnx")
    picture = 255 * torch.rand(1, 1, 40, 136, generator=torch.Generator().manual_seed(0))
    [logits] = onnxruntime.InferenceSession(tmp_path / "text.onnx").run(None, {"picture": picture.numpy()})
    np.testing.assert_allclose(logits, network(picture).detach(), atol=1e-3)
