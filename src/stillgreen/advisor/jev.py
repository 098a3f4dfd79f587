"""TypeSafe's Jev, or any server with its route, through the official SDK."""

import os
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from stillgreen.advisor.base import Advisor, AdvisorFailure
from stillgreen.core.settings import Jev
from stillgreen.util.addresses import is_loopback

HOSTED = "https://api.typesafe.ai"
_NO_SDK = "its SDK is not installed. Install stillgreen with the `jev` extra"
_NO_KEY = "there is no key. Set TYPESAFE_API_KEY, or `jev.base_url` for a local server"
#: The kind of failure that each HTTP status is.
_FAILURES = {
    400: "bad_request",
    401: "auth_error",
    403: "auth_error",
    404: "bad_request",
    408: "timeout",
    413: "bad_request",
    422: "unprocessable",
    429: "rate_limit",
}


def base_url(settings: Jev) -> str:
    """Return the address of the server that is asked."""
    url = _variable("TYPESAFE_BASE_URL") or settings.base_url or HOSTED
    return url.rstrip("/").removesuffix("/v1")  # the SDK adds it


def model_name(settings: Jev) -> str:
    """Return the name of the model that is asked."""
    return _variable("TYPESAFE_DEFAULT_MODEL") or settings.model


def obstacle(settings: Jev) -> str:
    """Say why the advisor cannot be asked at all, or return "" if it can."""
    if settings.advisor:
        return ""
    if find_spec("typesafe_sdk") is None:
        return _NO_SDK
    if base_url(settings) == HOSTED and not _variable("TYPESAFE_API_KEY"):
        return _NO_KEY
    return ""


def configured_advisor(settings: Jev) -> Advisor:
    """Load the advisor that the settings name, which is Jev unless they name another. Raises AdvisorFailure."""
    if why := obstacle(settings):
        raise AdvisorFailure("auth_error" if why == _NO_KEY else "unavailable", why)
    if not settings.advisor:
        return JevAdvisor(settings)
    module, _, name = settings.advisor.partition(":")
    try:
        found = getattr(import_module(module), name)
        advisor: Advisor = found() if isinstance(found, type) else found
    except Exception as error:
        raise AdvisorFailure("unavailable", f"{settings.advisor} cannot be loaded ({type(error).__name__})") from None
    return advisor


class JevAdvisor:
    """An `Advisor` that asks over HTTP."""

    def __init__(self, settings: Jev) -> None:
        import httpx2
        import typesafe_sdk as sdk

        # The SDK's own client would send even a local server's requests, and their evidence, to a proxy.
        direct = httpx2.Client(trust_env=False) if is_loopback(base_url(settings)) else None
        try:
            self._client = sdk.TypeSafeClient(
                # The SDK refuses an empty key, which local servers do not need.
                api_key=_variable("TYPESAFE_API_KEY") or "none",
                model=model_name(settings),
                base_url=base_url(settings),
                timeout=settings.timeout_ms / 1000,
                retry=sdk.RetryPolicy(max_retries=settings.max_retries),
                compression=False,
                http_client=direct,
            )
        except sdk.TypeSafeError:
            raise AdvisorFailure(
                "auth_error", "TYPESAFE_API_KEY has spaces or other characters that no key has"
            ) from None

    def ask(self, state: str, questions: Mapping[str, Any]) -> Mapping[str, Any]:
        """Send one request, and return the reply. Raises AdvisorFailure."""
        import typesafe_sdk as sdk

        try:
            return self._client.system_one(state, questions).model_dump()
        except sdk.TypeSafeAPIResponseValidationError:
            raise AdvisorFailure("invalid_response", "the SDK could not read it") from None
        except sdk.TypeSafeAPIError as error:
            raise _failure_of(error.status) from None
        except sdk.TypeSafeAPITimeoutError:
            raise AdvisorFailure("timeout") from None
        except sdk.TypeSafeAPIConnectionError:
            raise AdvisorFailure("connection_error") from None
        except sdk.TypeSafeError:
            raise AdvisorFailure("sdk_error") from None

    def close(self) -> None:
        """Close the connection."""
        self._client.close()


def _failure_of(status: int) -> AdvisorFailure:
    kind = _FAILURES.get(status, "server_error" if status >= 500 else "sdk_error")
    cure = ". Check TYPESAFE_API_KEY" if kind == "auth_error" else ""
    return AdvisorFailure(kind, f"the server answered {status}{cure}")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
