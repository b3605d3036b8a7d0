"""Showing the editor in the user's browser."""

import os
import sys
import threading
import webbrowser

_SIGNS_OF_A_DESKTOP = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME")


def open_browser(address: str) -> None:
    # Without a desktop, `webbrowser` would take over the terminal with a text browser.
    if sys.platform == "darwin" or any(map(os.environ.get, _SIGNS_OF_A_DESKTOP)):
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
