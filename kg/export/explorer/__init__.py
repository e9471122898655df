"""index.html: the graph as one page that works offline."""

from kg.export.explorer.page import write_explorer

__all__ = ["write_explorer"]
