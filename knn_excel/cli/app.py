"""knn-excel app: the local page."""

import threading
from typing import Annotated

import typer

from knn_excel.cli import console

Shortcut = Annotated[
    bool, typer.Option("--shortcut", help="Put a launcher on the desktop, and do nothing else.")
]
NoBrowser = Annotated[
    bool, typer.Option("--no-browser", help="Print the page's address, and open no browser.")
]


def open_page(shortcut: Shortcut = False, no_browser: NoBrowser = False) -> None:
    """Open a page in your browser to drop workbooks on.

    The page runs on this computer, and your data stays here. It ends when you press Quit or
    close its last tab.

    Examples:
      knn-excel app
      knn-excel app --shortcut
    """
    if shortcut:
        from knn_excel.app.launcher import make_launcher

        console.say(f'Made the launcher "{make_launcher()}". Double-click it to open the page.')
        return
    import webbrowser

    from knn_excel.app.server import serve

    def show(address: str) -> None:
        console.say(f"The page is at {address}\nTo end it, press Quit in the page, or Ctrl-C here.")
        if not no_browser:
            # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(show)
