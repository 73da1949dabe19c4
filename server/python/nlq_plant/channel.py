"""Opens a channel to a plant server, by the same rules as nlq."""

import dataclasses
import os
import pathlib
import re

import grpc

Path = str | os.PathLike[str]

_HOST = r"(?:localhost|127(?:\.\d{1,3}){3}|\[::1\])(?::\d+)?"
_LOOPBACK = re.compile(
    rf"unix(?:-abstract)?:.*|(?:dns:(?:///)?)?{_HOST}|ipv[46]:{_HOST}(?:,{_HOST})*", re.ASCII
)


@dataclasses.dataclass(frozen=True)
class ConnectOptions:
    """Any of the tls options turns TLS on."""

    tls: bool = False  # With the system's authorities.
    tls_ca: Path | None = None  # The authority that signed the server's certificate.
    tls_cert: Path | None = None  # This client's certificate and key, for mutual TLS.
    tls_key: Path | None = None
    tls_name: str | None = None  # The name in the server's certificate, if not the address's.
    token_file: Path | None = None  # Or $NLQ_TOKEN, if that is set.
    insecure: bool = False  # Whether a token may cross the network in clear text.
    wait: float = 10  # Seconds to wait for a server that is starting.
    timeout: float = 120  # Seconds to wait for the reply to a reset or a step.

    @property
    def encrypted(self) -> bool:
        return any((self.tls, self.tls_ca, self.tls_cert, self.tls_key, self.tls_name))


def call_metadata(address: str, options: ConnectOptions) -> list[tuple[str, str]]:
    """What every call must carry."""
    if options.token_file is None:
        token = os.environ.get("NLQ_TOKEN", "").strip()
        if not token:
            return []
    else:
        token = pathlib.Path(options.token_file).read_text("utf-8-sig", "replace").strip()
    # gRPC's own complaint would quote the token.
    if not re.fullmatch(r"[!-~]+", token):
        source = options.token_file or "$NLQ_TOKEN"
        raise ValueError(f"{source}: expected a token, one word of printable ASCII")
    if not (options.encrypted or options.insecure or _LOOPBACK.fullmatch(address)):
        raise ValueError(
            f"the token would go to {address} in clear text; pass tls_ca=FILE or tls=True, or "
            "insecure=True if you trust the network"
        )
    return [("authorization", f"Bearer {token}")]


def open_channel(address: str, options: ConnectOptions) -> grpc.Channel:
    arguments: list[tuple[str, int | str]] = [
        ("grpc.lb_policy_name", "round_robin"),
        ("grpc.enable_retries", 0),
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
    ]
    if _LOOPBACK.fullmatch(address):
        # gRPC would send even loopback traffic to http_proxy.
        arguments.append(("grpc.enable_http_proxy", 0))
    if not options.encrypted:
        return grpc.insecure_channel(address, arguments)
    if (options.tls_cert is None) != (options.tls_key is None):
        raise ValueError("tls_cert and tls_key go together")
    if options.tls_name:
        arguments.append(("grpc.ssl_target_name_override", options.tls_name))
    pems = [
        None if file is None else pathlib.Path(file).read_bytes()
        for file in (options.tls_ca, options.tls_key, options.tls_cert)
    ]
    return grpc.secure_channel(address, grpc.ssl_channel_credentials(*pems), arguments)
