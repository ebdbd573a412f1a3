"""Only so that the pilot can be imported until it has moved to assignment.py."""

Card = Dealt = tuple
