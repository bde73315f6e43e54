from turnproof.formats.yaml_json import Document


def test_an_address_or_a_time_needs_no_quotes_between_braces():
    text = "a: {url: https://example.com/x?y=1, at: 9:30}\nb: [https://example.com, Why?]"
    assert Document("f", text).data == {
        "a": {"url": "https://example.com/x?y=1", "at": "9:30"},
        "b": ["https://example.com", "Why?"],
    }
