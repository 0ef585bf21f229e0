"""Where the user's own files live, and the one way that files are written: whole, or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hepascope.errors import HepascopeError

# Stored and deflated. Python unpacks a zip's other methods without a bound, whatever size a member states.
BOUNDED_ZIP_METHODS = (0, 8)


class WriteError(HepascopeError):
    """A file could not be saved. Its earlier version, if any, is untouched."""


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Yield a neighbouring temporary path with the same suffix, and move it onto `path` once the block succeeds.

    `durable` waits for the disk, which only a cache can do without.
    """
    temporary = path.with_name(f".{secrets.token_hex(6)}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            if durable:
                with temporary.open("r+b") as written:
                    os.fsync(written.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        remedy = "Free some space or choose a folder that you can write to, then try again"
        if isinstance(error, IsADirectoryError):
            remedy = "A folder has that name, so name a file"
        elif isinstance(error, FileExistsError | NotADirectoryError):
            remedy = "A file stands where a folder is needed, so choose another folder"
        raise WriteError(f"Cannot save {path.name} in {path.parent}: {error.strerror or error}. {remedy}.") from error


def write_whole(path: Path, content: bytes | str, *, durable: bool = True) -> None:
    """Save bytes, or text as UTF-8."""
    with replacing(path, durable=durable) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def user_folder() -> Path:
    """Where this user's settings and scanner profiles live. HEPASCOPE_HOME names another place."""
    if home := os.environ.get("HEPASCOPE_HOME"):
        return Path(home)
    from platformdirs import user_data_path

    return user_data_path("Hepascope", appauthor=False)
