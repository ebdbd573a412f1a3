"""Only so that the pilot can be imported until it has moved to served.py."""

Arm = Frozen = frozen = object
