"""Download pinned files into the cache, several at a time."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from ...runtime.cache import Cache
from ...runtime.options import Run
from ...runtime.progress import Progress
from ...runtime.workers import run_tasks
from .declaration import Files, Pin

SERVER = "https://raw.githubusercontent.com"
RETRIES = 2
_CONNECTIONS = 8
_TOO_MANY_REQUESTS = 429
_RESUME = "run the command again, and it goes on from the files that it has"


def _stored_name(pin: Pin) -> str:
    """Files are kept under their checksums, so that sets can share them and a new pin cannot clash."""
    return pin.sha256 + Path(pin.name).suffix


def _failure(url: str, error: Exception) -> Exception:
    """What went wrong and what to do, in one line."""
    import requests

    if isinstance(error, requests.HTTPError) and (answer := error.response) is not None:
        passing = answer.status_code == _TOO_MANY_REQUESTS or answer.status_code >= 500
        remedy = f"wait some minutes, {_RESUME}" if passing else "if the file has moved, give --mirror"
        return ConnectionError(f"{url}: the server answered {answer.status_code} {answer.reason}; {remedy}")
    if isinstance(error, requests.exceptions.SSLError):
        remedy = "if your network inspects traffic, name its certificate in REQUESTS_CA_BUNDLE"
        return ConnectionError(f"{url}: no secure connection could be made; {remedy}")
    if isinstance(error, requests.RequestException):
        return ConnectionError(f"{url}: the connection failed or broke off; check the network, {_RESUME}")
    return ValueError(
        f"{url}: the checksum is not the pinned one, so the file was discarded; "
        "a proxy or a login page may have answered in its place, so try another network or --mirror"
    )


def download(pins: Sequence[Pin], mirror: str | None, progress: Progress) -> Files:
    """Get the files that the cache lacks or holds damaged. A failure keeps those that are finished."""
    import pooch
    import requests

    server = (mirror or SERVER).rstrip("/")
    if urlsplit(server).scheme not in ("http", "https") or not urlsplit(server).hostname:
        raise ValueError(
            f"the mirror must be an address that starts with https:// or http://, not {mirror!r}"
        )
    folder = Cache(enabled=False).path.with_name("downloads")
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's features, too
    folder.mkdir(exist_ok=True)

    distinct = {_stored_name(pin): pin for pin in pins}
    urls = {name: f"{server}/{pin.folder}{pin.name}" for name, pin in distinct.items()}
    checksums = {name: pin.sha256 for name, pin in distinct.items()}
    store = pooch.Pooch(folder, server, checksums, urls, retry_if_failed=RETRIES)
    pooch.get_logger().setLevel("WARNING")  # or it prints a line for each file

    def fetch(name: str) -> int:
        try:
            store.fetch(name)
        except (requests.RequestException, ValueError) as error:
            raise _failure(urls[name], error) from error
        return distinct[name].size

    done, total = 0, sum(pin.size for pin in distinct.values())
    progress("Downloading", done, total)
    for _, size in run_tasks(fetch, distinct, Run(jobs=_CONNECTIONS)):
        done += size
        progress("Downloading", done, total)
    return {pin.name: folder / _stored_name(pin) for pin in pins}
