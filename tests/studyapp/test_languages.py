from decimal import Decimal

import pytest

from studyapp.design.languages import direction, money_text, number_text


@pytest.mark.parametrize(
    ("language", "currency", "text"),
    [
        ("en", "USD", "1,234.50 USD"),
        ("de", "EUR", "1.234,50 EUR"),
        ("de-XX", "EUR", "1.234,50 EUR"),
        ("pt-BR", "BRL", "1.234,50 BRL"),
        ("xx", "ABC", "1,234.50 ABC"),
        ("ja", "JPY", "1,234.5 JPY"),  # a yen has no cents, but what is promised is never rounded
    ],
)
def test_money_is_written_as_the_language_writes_it(language, currency, text):
    assert money_text(Decimal("1234.50"), currency, language) == text


def test_a_time_limit_is_written_as_the_language_writes_it():
    assert [number_text(0.25, "fr"), number_text(0.25, "en"), number_text(5.0, "en")] == ["0,25", "0.25", "5"]


def test_the_direction_follows_the_script():
    turned = ["ar", "ar-EG", "arz", "ckb", "dv", "fa", "he", "iw", "pa-Arab", "pa-PK", "prs", "ps", "sd", "ug", "yi"]
    upright = ["ar-Latn", "de-1996", "en", "ku", "pa", "sd-Deva", "xx", "zh-TW"]
    assert [language for language in turned + upright if direction(language) == "rtl"] == turned
