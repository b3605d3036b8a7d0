"""Reading a page's options. They come from fields and from addresses, so they may hold anything."""

import re

from studio.web.view import Page


def whole_number(page: Page, option: str) -> int | None:
    typed = page.options.get(option, "").strip()
    return int(typed) if re.fullmatch(r"\d{1,9}", typed) else None
