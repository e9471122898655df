"""The word lists, templates and samples that ship with Evenhand."""

from pathlib import Path

_ROOT = Path(__file__).resolve().parent.parent
# A wheel renames data/, a name too common to claim in site-packages.
DATA = _ROOT / "evenhand_data" if (_ROOT / "evenhand_data").is_dir() else _ROOT / "data"


def data_lines(name: str) -> list[str]:
    """The lines of a bundled file, without blanks and `#` comments."""
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]
