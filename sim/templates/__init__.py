"""The fixed text of generated benches."""

import re
from pathlib import Path


def fill(template: str, **values: object) -> str:
    """A file of this folder, with each `<<key>>` replaced by its value."""
    text = Path(__file__).with_name(template).read_text(encoding="utf-8")
    return re.sub(r"<<(\w+)>>", lambda found: str(values[found[1]]), text)
