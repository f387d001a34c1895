import pytest


@pytest.fixture
def hostile():
    """Labels that some format would read as markup, and phonetic symbols that must survive."""
    return [
        "<img src=x onerror=alert(1)>",
        "</td><script>alert(1)</script>",
        r"$\nosuch{x^$",
        "_hidden_",
        "a|b & c%#~",
        "[x](y) *z* `q`",
        "{{ 7 * 7 }}",
        "&amp; \"a\" --b''",
        "ɪ ʃ tʰ ə̃ ŋ ˈː",
    ]
