"""The window as a bench tool, on Qt's offscreen platform."""

import os
import time
from dataclasses import replace

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
import pytest
from gnuradio import rff
from PyQt5 import QtCore, QtTest, QtWidgets

from gnuradio.rff.files.dataset import Dataset
from gnuradio.rff.identity.model import Model
from gnuradio.rff.identity.verifier import Verifier
from gnuradio.rff.messages import Summary
from helpers import STATUS, sent_by, wait_until

LISTENING = replace(STATUS, last=False)


@pytest.fixture(scope="module")
def application():
    made = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])
    del os.environ["QT_QPA_PLATFORM"]  # other tests' windows are real
    return made


@pytest.fixture
def dashboard(application, model_path, request):
    block = rff.dashboard(str(model_path) if "model" in request.node.name else "")
    block.widget.resize(1100, 800)
    block.widget.show()
    yield block
    block.widget.close()


def show(dashboard, events):
    dashboard.bench.write(events)
    dashboard.bench.status(LISTENING)
    dashboard.panel.redraw()
    QtWidgets.QApplication.processEvents()


def unverified(frames):
    return Verifier(None).process(list(map(replace, frames)))


def click(dashboard, row, modifier=QtCore.Qt.NoModifier):
    table = dashboard.panel.table
    place = table.visualRect(table.model().index(row, 1)).center()
    QtTest.QTest.mouseClick(table.viewport(), QtCore.Qt.LeftButton, modifier, place)


def level(dashboard, later_s=0):
    return dashboard.bench.condition(time.monotonic() + later_s).level


def test_with_a_model_the_banner_is_green_only_while_all_is_well(dashboard, model, genuine, forged):
    verifier = Verifier(model)
    assert level(dashboard) == "neutral"
    show(dashboard, verifier.process(list(map(replace, genuine[:16]))))
    assert (level(dashboard), level(dashboard, later_s=5)) == ("ok", "warning")
    assert dashboard.panel.terms.title.startswith("0x0001 against its enrolment")
    deaf = {"name": "a", "health": "no_samples", "level_dbfs": None, "time_estimated": None}
    dashboard.bench.status(replace(LISTENING, receivers=[deaf]))
    assert level(dashboard) == "warning"

    show(dashboard, verifier.process(sent_by(forged, "0x0005")))
    assert (level(dashboard), "0x0005" in dashboard.panel.banner.text()) == ("alarm", True)
    dashboard.panel.acknowledge.click()
    assert level(dashboard) == "warning"


def test_a_sniffer_and_a_stopped_receiver_are_never_green(dashboard, genuine):
    show(dashboard, unverified(genuine))
    assert level(dashboard) == "neutral"
    assert "No enrolled fingerprint" in dashboard.panel.terms.title
    assert not dashboard.bench.activity[1].any()
    dashboard.bench.close(Summary())
    assert dashboard.bench.condition(time.monotonic()) == ("warning", "The receiver has stopped.")


def test_the_plots_follow_a_click_and_compare_two_devices(dashboard, genuine):
    show(dashboard, unverified(genuine))
    click(dashboard, 2)
    panel = dashboard.panel
    assert "0x0003" in panel.bursts.waveform.title
    in_phase, quadrature = panel.bursts.constellation.widget.listDataItems()[0].getData()
    assert np.median(np.abs([in_phase, quadrature])[:, 80:]) == pytest.approx(0.95, abs=0.1)
    click(dashboard, 4, QtCore.Qt.ControlModifier)
    assert panel.terms.title == "0x0003 less 0x0005"
    for curve, address in zip(
        panel.channels.widget.listDataItems(), ("0x0003", "0x0005"), strict=True
    ):
        assert list(curve.getData()[1]) == [f.impairments[0] for f in sent_by(genuine, address)]


def test_recording_and_enrolling_from_the_window(dashboard, genuine, tmp_path, monkeypatch):
    names = iter([tmp_path / "set", tmp_path / "new.onnx", tmp_path / "set" / "labels.bin"])
    monkeypatch.setattr(QtWidgets.QFileDialog, "getSaveFileName", lambda *_: (str(next(names)), ""))
    show(dashboard, unverified(genuine[:120]))
    click(dashboard, 2)
    dashboard.panel.record.click()
    show(dashboard, unverified(genuine[120:]))
    dashboard.panel.record.click()
    assert (len(Dataset(tmp_path / "set")), dashboard.bench.is_recording) == (15, False)

    for outcome in "1 radio enrolled", "is no .onnx file":
        wait_until(lambda: dashboard.panel.redraw() or dashboard.panel.enrol.isEnabled())
        dashboard.panel.enrol.click()
        wait_until(lambda outcome=outcome: outcome in dashboard.bench.remark)
    assert [d.source for d in Model.load(tmp_path / "new.onnx").card.devices] == ["0x0003"]
