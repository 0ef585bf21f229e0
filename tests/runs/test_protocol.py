import pytest

from hepascope.learning.recipes import Objective
from hepascope.runs.networks import architecture_for
from hepascope.runs.protocol import Protocol, ProtocolError, load_protocol, shipped_protocols
from hepascope.runs.settings import Section


def test_the_paper_protocols_hold_the_published_values():
    bmode, rf = load_protocol("bmode-paper"), load_protocol("rf-paper")
    assert (bmode.samples.width, bmode.samples.height, bmode.samples.normalise) == (343, 156, "standard")
    assert (bmode.split.test_share, bmode.split.validation_folds, bmode.model.final) == (0.15, 5, "refit")
    training, search = bmode.training, bmode.search
    assert (training.beta1, training.beta2, training.epsilon) == (0.7, 0.999, 1e-8)
    assert (training.epochs, training.patience, search.trials, search.method) == (200, 30, 100, "random")
    ranges = search.convolutions, search.filters, search.kernel, search.dense_layers, search.units
    assert ranges == ((1, 10), (2, 64), (2, 11), (2, 5), (3, 256))
    assert (rf.training.batch, rf.training.epochs, rf.training.learning_rate) == (256, 100, 1e-3)
    assert rf.split.test_share == pytest.approx(0.9 * rf.split.validation_share, abs=1e-4) == 0.1
    network = architecture_for(rf.model.network, (rf.samples.window_samples,))
    assert network.parameters(Objective("binary").outputs) == 14_692


def test_every_shipped_protocol_survives_saving(tmp_path):
    for protocol in shipped_protocols():
        protocol.save(tmp_path / "mine.toml")
        assert load_protocol(tmp_path / "mine.toml") == protocol


def test_every_setting_is_explained_for_the_form():
    sections = [type(field.default) for field in Protocol.model_fields.values() if isinstance(field.default, Section)]
    assert all(
        field.title and field.description for each in (Protocol, *sections) for field in each.model_fields.values()
    )


def test_settings_are_read_as_people_type_them():
    typed = ["Network = Han", "training.epochs=7", "learning-rate=1e-2", "depth_mm=", "thresholds=[2, 4]", "augment=No"]
    protocol = load_protocol("RF", typed)
    assert (protocol.model.network, protocol.samples.depth_mm, protocol.target.thresholds) == ("han", None, (2, 4))
    assert (protocol.training.epochs, protocol.training.learning_rate, protocol.training.augment) == (7, 0.01, False)
    target = load_protocol("rf", ["thresholds=≥F2, f4", "label='Fat %'"]).target
    assert (target.thresholds, target.label) == ((2, 4), "Fat %")


def test_a_file_from_notepad_extends_a_shipped_protocol(tmp_path):
    (tmp_path / "ours.toml").write_bytes(
        b'\xef\xbb\xbfextends = "RF-paper"\r\n[training]\r\nepochs = 5\r\nkeep = "Best"'
    )
    protocol = load_protocol(tmp_path / "ours.toml")
    assert (protocol.name, protocol.training.epochs, protocol.training.batch) == ("ours", 5, 256)
    assert protocol.training.keep == "best"
    (tmp_path / "ours.toml").write_bytes(b"")
    with pytest.raises(ProtocolError, match="names no input"):
        load_protocol(tmp_path / "ours.toml")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("epoch=3", "Did you mean training.epochs"),
        ("epochs", "KEY=VALUE"),
        ("epochs=0", "training.epochs = 0"),
        ("learning_rate=0,01", "decimal point"),
        ("depth_mm=25-80", "a list needs commas, such as 25,80"),
        ("kernel=3", "kernel = 3: it needs two numbers"),
        ("learning_rate=nan", "finite"),
        ("network=han", "does not take bmode"),
        ("filters=9,3", "smaller number first"),
    ],
)
def test_a_wrong_setting_is_named(setting, words):
    with pytest.raises(ProtocolError, match=words):
        load_protocol("bmode", [setting])
