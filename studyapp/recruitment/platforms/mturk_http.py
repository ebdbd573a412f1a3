"""One request to Mechanical Turk, through boto3, and what its reply means."""

import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError, ParamValidationError

from studyapp import environment
from studyapp.recruitment.platforms import base
from studyapp.recruitment.platforms.base import Declined, Throttled, Unclear, credential

SANDBOX_API = "https://mturk-requester-sandbox.us-east-1.amazonaws.com"

_session = cache(boto3.Session)  # it keeps the service's model, which is slow to load
_session_lock = threading.Lock()


class Client:
    def __init__(self, *, sandbox: bool) -> None:
        if sandbox:  # always named, so that none of boto3's own settings can make a rehearsal real
            endpoint = environment.origin("SETWISE_MTURK_SANDBOX_URL") or SANDBOX_API
        else:
            endpoint = environment.origin("SETWISE_MTURK_URL")
        self._client = _client(endpoint or None)

    def rows(self, operation: str, key: str, **parameters: Any) -> Iterator[dict[str, Any]]:
        """Not boto3's paginator, which cannot take up a throttled page again."""
        while True:
            page = self.call(operation, MaxResults=100, **parameters)
            yield from page.get(key, [])
            if not page.get("NextToken"):
                return
            parameters["NextToken"] = page["NextToken"]

    def call(self, operation: str, **parameters: Any) -> dict[str, Any]:
        return base.retry_if_throttled(lambda: self._call_once(operation, parameters))

    def _call_once(self, operation: str, parameters: dict[str, Any]) -> dict[str, Any]:
        base.require_no_transaction()
        try:
            return getattr(self._client, operation)(**parameters)
        except ClientError as error:
            raise _failure(error.response, parameters) from None
        except ParamValidationError as error:
            raise Declined(f"Mechanical Turk would not accept this: {error}") from None
        except Exception as error:  # botocore can fail in any way on a proxy's reply; its text names the endpoint
            raise Unclear(f"Mechanical Turk did not reply ({type(error).__name__}).") from None


def _client(endpoint: str | None) -> Any:
    seconds = base.TIMEOUT_SECONDS
    with _session_lock:
        return _session().client(
            "mturk",
            region_name="us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=credential("AWS_ACCESS_KEY_ID"),
            aws_secret_access_key=credential("AWS_SECRET_ACCESS_KEY"),
            aws_session_token=credential("AWS_SESSION_TOKEN") or None,
            # boto3's retry of a bonus that was paid would end in "token already used", which can read as a refusal.
            config=Config(retries={"total_max_attempts": 1}, connect_timeout=seconds, read_timeout=seconds),
        )


def _failure(response: dict[str, Any], parameters: dict[str, Any]) -> Exception:
    code = response["Error"].get("Code")
    status = response["ResponseMetadata"]["HTTPStatusCode"]
    said = f"Mechanical Turk said: {response['Error'].get('Message') or code}"
    if code == "ThrottlingException":
        return Throttled(said)
    token = parameters.get("UniqueRequestToken")
    # A token that is refused as used means that an earlier call went through.
    repeated = token and (token in said or "AlreadyExists" in response.get("TurkErrorCode", ""))
    return Unclear(said) if repeated or status not in (400, 401, 403) or code == "ServiceFault" else Declined(said)
