"""Who may talk to the server: only the page that it opened, on this computer."""

import secrets

from flask import Flask, Response, abort, request

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_REFUSAL = "This address is not valid. Open the page with its launcher, or with knn-excel app."


def guard(app: Flask, host: str, token: str) -> None:
    """The token is the first part of every path. A cookie would also go to every other port."""

    @app.before_request
    def check() -> None:
        own_origin = f"http://{host}"
        # Browsers leave Origin out of a page's GET requests to its own server, and of no others.
        origin = request.headers.get("Origin", own_origin if request.method == "GET" else "")
        given = request.path.lstrip("/").partition("/")[0]
        if (
            request.headers.get("Host") != host
            or origin != own_origin
            or not secrets.compare_digest(given.encode(), token.encode())
        ):
            abort(403, _REFUSAL)

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response
