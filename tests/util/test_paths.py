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


@pytest.mark.parametrize(
    "path",
    [
        r"D:\shop\api",
        "d:/SHOP/api/",
        r"\\?\D:\shop\api",
        "/d/shop/api",
        "/D/Shop/api",
        "/cygdrive/d/shop/api",
        "/mnt/d/shop/api",
        r".\api",
        r"..\Shop\web\..\api",
        r"..\..\..\shop\api",
    ],
)
@pytest.mark.parametrize("directory", [r"D:\shop", "d:/shop/", r"\\?\D:\shop"])
def test_every_spelling_of_a_folder_on_windows_is_one(directory, path):
    assert resolve(directory, path) == "D:/shop/api"


@pytest.mark.parametrize(
    ("directory", "path", "resolved"),
    [
        ("/mnt/d/shop", r"D:\Shop\cart.py", "/mnt/d/shop/cart.py"),
        ("/home/dev/shop", r"\\wsl.localhost\Ubuntu\home\dev\shop\cart.py", "/home/dev/shop/cart.py"),
        (r"\\files\team\shop", r"api\cart.py", "//files/team/shop/api/cart.py"),
        ("//files/team/shop", r"\\?\UNC\FILES\team\shop\cart.py", "//files/team/shop/cart.py"),
        (r"C:\Users\dev\shop", r"~\notes.md", "C:/Users/dev/notes.md"),
        (r"D:\shop", "~/notes.md", "~/notes.md"),
        ("/srv/shop", r"odd\name", r"/srv/shop/odd\name"),
    ],
)
def test_a_path_takes_the_spelling_of_the_folder_that_it_is_seen_from(directory, path, resolved):
    assert resolve(directory, path) == resolved


@pytest.mark.parametrize(
    ("directory", "path", "resolved"),
    [
        ("/private/var/folders/t/shop", "api", "/private/var/folders/t/shop/api"),
        ("/private/var/folders/t/shop", "/var/folders/t/shop/api", "/private/var/folders/t/shop/api"),
        ("/tmp/shop", "/private/tmp/shop/api", "/tmp/shop/api"),
        ("/Users/dev/Shop", "/users/dev/shop/API", "/Users/dev/Shop/API"),
        ("/Users/dev/cafe\u0301", "/Users/dev/caf\u00e9/a.py", "/Users/dev/cafe\u0301/a.py"),
        ("/home/dev/Shop", "/home/dev/shop/api", "/home/dev/shop/api"),
    ],
)
def test_a_path_on_macos_takes_the_spelling_of_its_folder(directory, path, resolved):
    assert resolve(directory, path) == resolved
