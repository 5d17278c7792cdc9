"""Objects as a notebook shows them."""

import html
from typing import Any


def as_html(*parts: Any) -> str:
    """Texts and DataFrames, one below another. The classes keep `$x$` from being typeset."""
    shown = (
        f'<p style="white-space: pre-wrap">{html.escape(part)}</p>'
        if isinstance(part, str)
        else part.to_html(max_rows=60, float_format="{:.4g}".format, border=0)
        for part in parts
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(shown)}</div>'
