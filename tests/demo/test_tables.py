from inspector.demo.tables import table


def test_columns_line_up_when_a_cell_has_wide_characters():
    assert table([("file 日本語.py", 1_200), ("summary", "五")]) == (
        "file 日本語.py  1,200",
        "summary            五",
    )
