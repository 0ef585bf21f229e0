"""Where training runs: this computer's processor or GPU, or a cluster."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFormLayout, QLineEdit, QWidget

from hepascope.diagnostics import sentence
from hepascope.jobs.gpu_environment import has_nvidia_driver, set_up_gpu
from hepascope_workbench.shell.session import Session
from hepascope_workbench.shell.settings import save_setting, setting
from hepascope_workbench.widgets import ask
from hepascope_workbench.widgets.basics import button, column, label, row
from hepascope_workbench.widgets.dialogs import Dialog

if TYPE_CHECKING:
    from hepascope.learning.hardware import Hardware


class Computer(QWidget):
    """A cluster's address is remembered, but is used only after the user chooses it anew in this window."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._hardware: Hardware | None = None
        self.device, self.reason = label("Looking for a GPU…", wrap=True), label(role="muted", wrap=True)
        self.gpu = button("Set up the GPU…", self._set_up_gpu, "expansion-card", "quiet")
        self.cluster = button("Use a cluster…", self._choose_cluster, "server-network", "quiet")
        buttons = column(row(self.gpu, None), row(self.cluster, None), gap=0)
        self.setLayout(column(label("Runs on", "strong"), self.device, self.reason, buttons, gap=4))
        self.gpu.hide()
        session.later("hardware", self._look)  # its imports would slow the making of the page

    @property
    def scheduler(self) -> str | None:
        return self._session.cluster[0]

    def _look(self) -> None:
        def describe() -> Hardware:
            from hepascope.jobs.opening import open_executor
            from hepascope.learning.hardware import describe_hardware

            with open_executor() as executor:
                return describe_hardware(executor)

        self._session.load("hardware", describe, self._show, lambda error: self.device.setText(sentence(error)))

    def _show(self, hardware: Hardware | None) -> None:
        self._hardware = hardware
        local = None if self.scheduler else hardware
        self.device.setText(f"The cluster at {self.scheduler}" if self.scheduler else str(hardware or ""))
        self.reason.setText(local.why_not_gpu if local else "")
        self.reason.setVisible(bool(self.reason.text()))
        self.gpu.setVisible(bool(local and local.kind == "cpu" and has_nvidia_driver()))
        self.cluster.setText("Use this computer" if self.scheduler else "Use a cluster…")

    def _set_up_gpu(self) -> None:
        detail = "Hepascope downloads the PyTorch that suits your NVIDIA driver, about 3 GB. Nothing of yours is sent."
        if ask.confirm(self, "Set up the GPU for training?", detail, "Download"):
            self._session.run_job("Setting up the GPU", set_up_gpu, lambda _: self._look())

    def _choose_cluster(self) -> None:
        if self.scheduler:
            self._session.cluster = None, None
        elif (dialog := ClusterDialog(self)).agreed():
            address, folder = dialog.address.text().strip(), dialog.folder.text().strip()
            self._session.cluster = address, Path(folder) if folder else None
            save_setting("scheduler", address)
            save_setting("tls_folder", folder)
        self._show(self._hardware)


class ClusterDialog(Dialog):
    def __init__(self, parent: QWidget) -> None:
        self.address = QLineEdit(setting("scheduler", ""), placeholderText="host:8786")
        self.folder = QLineEdit(setting("tls_folder", ""))
        self.folder.setAccessibleName("Folder of certificates")
        form = QFormLayout()
        form.addRow("&Scheduler", self.address)
        form.addRow("Certificates", row(self.folder, button("Choose…", self._choose)))
        note = label(
            "Ask whoever runs your Dask cluster for both. It gets ROI pixels and labels, and no names or ids.",
            "muted",
            wrap=True,
        )
        super().__init__(parent, "Use a Cluster", form, note, action="Use the cluster")
        self.address.textChanged.connect(lambda text: self.ok.setEnabled(bool(text.strip())))
        self.ok.setEnabled(bool(self.address.text()))

    def _choose(self) -> None:
        if folder := ask.folder(self, "Folder of Certificates"):
            self.folder.setText(str(folder))
