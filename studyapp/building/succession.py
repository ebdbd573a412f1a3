"""Until the admin has moved to `follow_up`."""

from studyapp.building.follow_up import follow_up_submit as successor_submit
from studyapp.building.follow_up import tally, usual_network

__all__ = ["successor_submit", "tally", "usual_network"]
