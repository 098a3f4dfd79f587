"""Paths as text."""

import pytest

from stillgreen.util.paths import inside, relative, resolve


@pytest.mark.parametrize(
    ("directory", "path", "resolved"),
    [
        ("D:\\shop", "/d/shop/api", "D:/shop/api"),
        ("D:/shop", "/cygdrive/c/other", "C:/other"),
        ("D:/shop", "/dev/null", "/dev/null"),
        ("D:/shop", "/tmp/log", "/tmp/log"),
        ("/srv/shop", "/d/shop", "/d/shop"),
    ],
)
def test_a_one_letter_folder_is_a_drive_only_on_windows(directory, path, resolved):
    assert resolve(directory, path) == resolved


def test_case_counts_everywhere_but_on_a_drive():
    assert relative("C:/work/SHOP/Cart.py", "C:/Work/shop") == "Cart.py"
    assert not inside("C:/work/shopping/a.py", "C:/Work/shop")
    assert not inside("/srv/Shop/a.py", "/srv/shop")
