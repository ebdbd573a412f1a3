"""Opening a version to participants."""

import pytest

from ml_core.errors import InputError
from studyapp.design.wording import CONSENT

CONTRAST = ("top1", "none")


@pytest.mark.parametrize("wording", ["", f'[wording]\nconsent = """\n{CONSENT}\n"""'])
def test_launch_asks_while_the_consent_is_the_default_text(build, setwise, wording):
    version = build(conditions=CONTRAST, more=wording)
    with pytest.raises(InputError, match=r"still the default text.*under \[wording\]"):
        setwise("launch", "zoo")
    assert version.study.launched is None
    assert "is open" in setwise("launch", "zoo", "--yes")


def test_launch_does_not_ask_about_ones_own_consent(build, setwise):
    build(conditions=CONTRAST, more='[wording]\nconsent = "Approved by our board."')
    assert "is open" in setwise("launch", "zoo")
