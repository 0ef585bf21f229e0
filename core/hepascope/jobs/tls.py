"""How a cluster is reached: its address, and the certificate that it and this computer share."""

import contextlib
import ipaddress
import ssl
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from distributed import Security

from hepascope.errors import HepascopeError
from hepascope.files import replacing, user_folder, write_whole

CERTIFICATE, KEY = "cluster.crt", "cluster.key"
DEFAULT_PORT = 8786


class ClusterError(HepascopeError):
    """A cluster cannot be reached or used."""


def make_certificates(folder: Path | None = None) -> tuple[Path, Path]:
    """A self-signed certificate, good for a year, that serves as authority, scheduler, worker and client."""
    certificate, key = _files(folder)
    if certificate.exists() or key.exists():
        raise ClusterError(f"{key.parent} already has certificates, which a cluster may be using. Remove them first.")
    made = Security.temporary()
    with replacing(key) as temporary:
        temporary.touch(0o600)
        temporary.write_text(made.tls_client_key)
    write_whole(certificate, made.tls_client_cert)
    return certificate, key


def security(folder: Path | None = None) -> Security:
    """From the folder if one is named, else from the default folder, else from Dask's own configuration."""
    certificate, key = _files(folder)
    if certificate.is_file() and key.is_file():
        files = {
            f"tls_{role}_{part}": str(path)
            for role in ("client", "scheduler", "worker")
            for part, path in (("cert", certificate), ("key", key))
        }
        return Security(require_encryption=True, tls_ca_file=str(certificate), **files)
    if not folder and (configured := Security()).tls_ca_file:  # type: ignore[attr-defined]
        return configured
    raise ClusterError(
        f"{key.parent} lacks {CERTIFICATE} and {KEY}, which a cluster needs for TLS. "
        "Name the folder that has them, or make them with `hepascope certificates` and start the cluster with them."
    )


def isolate_failures() -> None:
    """Keep one broken TLS connection from breaking all the others of this process.

    Python leaves its error in OpenSSL's queue, where the next read of any connection finds it (CPython issue 148594).
    """
    ssl.SSLSocket.close = _close  # type: ignore[assignment]
    _clear_errors()


def _close(connection: ssl.SSLSocket) -> None:
    super(ssl.SSLSocket, connection).close()
    _clear_errors()


def _clear_errors() -> None:
    """`ssl` has no call for this, but it empties the queue when it refuses a list of ciphers."""
    with contextlib.suppress(ssl.SSLError):
        _spare_context().set_ciphers("none")


@cache
def _spare_context() -> ssl.SSLContext:
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def secured_address(text: str) -> str:
    """TLS unless tcp:// is spelt out, which is allowed on this computer only."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else f"tls://{text}")
        if parts.scheme not in ("tls", "tcp") or not parts.hostname:
            raise ValueError
        port = parts.port or DEFAULT_PORT
    except ValueError:
        raise ClusterError(f"{text!r} is not a scheduler's address. Write it like tls://head-node:8786.") from None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    if parts.scheme == "tcp" and not _is_loopback(parts.hostname):
        raise ClusterError(
            f"{text} would send scans over the network unencrypted. "
            f"Start the cluster with TLS and use tls://{host}:{port}, or reach it through an SSH tunnel."
        )
    return f"{parts.scheme}://{host}:{port}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _files(folder: Path | None) -> tuple[Path, Path]:
    folder = folder or user_folder() / "cluster"
    return folder / CERTIFICATE, folder / KEY
