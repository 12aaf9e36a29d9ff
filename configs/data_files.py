"""Blueprint's own data, shipped under `configs/data/`."""

from pathlib import Path

DATA = Path(__file__).parent / "data"


def data_lines(path: str) -> list[str]:
    """Read the lines of a file under `configs/data/`, without comments and empty lines."""
    lines = (DATA / path).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
