import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from rabisite.runtime import cleaning
from rabisite.runtime.options import Between


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:8790",
        "  127.0.0.1:8790/ \r\n",
        "HTTP://127.0.0.1:8790//",
        "http: //127.0.0.1 : 8790",
        "\ufeffｈｔｔｐ：／／１２７。０。０。１：８７９０",
        '"http://127.0.0.1:8790"',
    ],
)
def test_an_address_as_people_type_it(text):
    assert cleaning.origin(text) == "http://127.0.0.1:8790"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("127.0.0.1:8790/api", "path"),
        ("http://127.0.0.1:8790/#/routes", "fragment"),
        ("127.0.0.1?token=1", "query"),
        ("me:secret@127.0.0.1", "password"),
        ("ftp://127.0.0.1", "must start with"),
        ("127.0.0.1:99999", "not an address"),
        ("http://", "not an address"),
        ("a;script-src", "not an address"),
        ("C:\\Rabi\\host.exe", "not an address"),
    ],
)
def test_an_unusable_address_is_refused_with_the_reason(text, cause):
    with pytest.raises(ValidationError, match=cause):
        cleaning.origin(text)


@given(st.text("htps:/@.[]019ab #?%\\;'：。é", max_size=24))
def test_a_cleaned_address_is_stable_and_safe_in_a_header(text):
    try:
        origin = cleaning.origin(text)
    except ValidationError:
        return
    assert cleaning.origin(origin) == origin
    assert origin.isascii()
    assert not set(origin) & set(" ;'@#?\\")


def test_other_input_as_people_type_it():
    assert cleaning.path(' \u202a"C:\\Program Files\\Rabi\\host.exe" ') == "C:\\Program Files\\Rabi\\host.exe"
    assert cleaning.origins("localhost:1，localhost:1; HTTPS://A.example:443") == "http://localhost:1 https://a.example"
    assert [Between(1, 50_000)(each) for each in (" 30,000 ", "３００００", "30 000")] == [30_000] * 3
