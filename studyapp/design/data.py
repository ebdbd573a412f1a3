"""The [data] table of a study file."""

from ml_core.data.layout import Data

__all__ = ["Data"]
