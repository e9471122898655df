"""The graph in other tools' formats, and as a page to explore."""
