from collections.abc import Mapping, Sequence
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from perceptron_lab.gui.views.diagram.view import Diagram
from perceptron_lab.gui.widgets.card import Pane


class WorkspaceHost(NamedTuple):
    """The workspace as a `SlideHost`. The network's page has no entry in `pages`."""

    diagram: Diagram
    pages: Mapping[str, QWidget]
    panes: Sequence[Pane]

    def get_open_pages(self) -> tuple[list[str], str | None]:
        ids = {page: page_id for page_id, page in self.pages.items()}
        opened = [ids[pane.page] for pane in self.panes if pane.page is not pane.available_pages[0]]
        return opened, next((ids.get(pane.page, "network") for pane in self.panes if pane.is_maximized), None)

    def open_pages(self, page_ids: Sequence[str], maximized_id: str | None) -> None:
        maximized = self.pages.get(maximized_id or "")
        opened = [*(self.pages[page_id] for page_id in page_ids), maximized]
        for pane in self.panes:
            available = pane.available_pages
            pane.show_page(next((page for page in reversed(opened) if page in available), available[0]))
            has_network = maximized_id == "network" and pane.isAncestorOf(self.diagram)
            if pane.is_maximized != (has_network or pane.page is maximized):
                pane.toggle_maximized()
