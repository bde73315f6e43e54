import random

from turnproof.model.reading.markup import without_markup

PIECES = (
    *(
        "a",
        "b c",
        " ",
        "\n",
        "\n\n",
        "  \n",
        "*",
        "**",
        "`",
        "~~",
        "&amp;",
        "&lt;b&gt;",
        "&amp;lt;",
        '"',
        ">",
    ),
    *("\n- ", "\n1. ", "\n7) ", "\n   - ", "\n   2. ", "\n# ", "\n> ", "\n---\n", '[d](e "f>g")', "\\*"),
)


def test_prose_is_read_alike_with_and_without_html_beside_it():
    draw = random.Random(1)
    for _ in range(3000):
        markdown = "".join(draw.choices(PIECES, k=draw.randrange(1, 12)))
        beside_html = without_markup(f"<hr>\n\n{markdown}")
        assert without_markup(markdown).split() == beside_html.split(), markdown


def test_each_block_has_a_line_and_list_items_keep_their_numbers():
    markdown = "# Steps\n\n3. Open **it**\n\n   - now\n\n3. Close it"
    assert without_markup(markdown) == "Steps\n3. Open it\nnow\n4. Close it"
