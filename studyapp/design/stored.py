"""A version's stored JSON, as typed objects."""

from functools import lru_cache
from typing import TYPE_CHECKING
from uuid import UUID

from studyapp.design.protocol import Protocol
from studyapp.models import Version

if TYPE_CHECKING:
    from studyapp.design.definition import Design


def protocol_of(version: Version) -> Protocol:
    return protocol_by_key(version.key)


@lru_cache(maxsize=64)
def protocol_by_key(key: UUID) -> Protocol:
    """A protocol never changes, so each process reads it once."""
    return Protocol.model_validate(Version.objects.values_list("protocol", flat=True).get(key=key))


def design_of(version: Version) -> "Design":
    """For what describes or rebuilds a study. Whatever runs one reads its protocol."""
    from studyapp.design.definition import Design  # it brings SciPy, which exporting and paying have no need of

    return Design.model_validate(version.design)
