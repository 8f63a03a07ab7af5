"""Builds HTML and SVG. Every string is escaped, unless `tag` made it."""

from html import escape


class Markup(str):
    """A string that is not escaped again."""


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """`class_` stands for `class`, `font_size` for `font-size`, and None for no attribute."""
    opening = name + "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    content = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{opening}>" if name == "meta" else f"<{opening}>{content}</{name}>")
