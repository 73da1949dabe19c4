"""Shows nlq's pages in a notebook."""

import html


def inline_page(page: str) -> str:
    """In a frame of its own, so that its styles and scripts stay out of the notebook's."""
    return (
        '<iframe sandbox="allow-scripts" style="width: 100%; height: 50em; border: 0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )
