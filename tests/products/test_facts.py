"""Heights and stances."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carecom_core.api import Facts, UserError, read_product
from carecom_core.products.facts import CENTIMETRES, parse_height
from support.inputs import disc, save


@pytest.mark.parametrize(
    ("text", "height"),
    [
        ("12 cm", 12),
        ("120mm", 12),
        ("4.7 in", 11.938),
        ("4,7 Inches", 11.938),
        ('4"', 10.16),
        (".5 m", 50),
    ],
)
def test_heights_as_people_write_them(text, height):
    assert parse_height(text) == pytest.approx(height)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("12", "needs one of the units"),
        ("1,200 mm", "thousands"),
        ("0 cm", "not between"),
        ("tall", "not a number"),
    ],
)
def test_an_ambiguous_height_is_explained(text, message):
    with pytest.raises(UserError, match=message):
        parse_height(text)


@given(st.integers(100, 9999), st.sampled_from(list(CENTIMETRES)), st.sampled_from(".,"))
def test_any_height_survives(hundredths, unit, mark):
    text = f"{hundredths // 100}{mark}{hundredths % 100:02} {unit}"
    assert parse_height(text) == pytest.approx(hundredths / 100 * CENTIMETRES[unit], abs=1e-4)


@given(st.text("0123456789.,- cmin'e"))
def test_any_text_gives_a_height_or_a_users_error(text):
    with contextlib.suppress(UserError):
        assert 0.1 <= parse_height(text, "cm") <= 10_000


@pytest.fixture
def facts_with(tmp_path):
    product = save(disc(), tmp_path / "Crème.png")

    def read(listing, encoding="utf-8", **options):
        (tmp_path / "products.csv").write_bytes(listing.encode(encoding))
        return read_product(product, **options).converted(None).facts

    return read


@pytest.mark.parametrize(
    ("listing", "encoding"),
    [
        ("product,height,stance\nCrème,12 cm,lying\nother,nonsense,x", "utf-8"),
        ("Spring;;\r\n\r\nStance;Height (mm);Product\r\nLying;120,0;crème.PNG", "cp1252"),
        ("product\theight_cm\tstance\nCrème\t12\tlying", "utf-16"),
        ("product,height in cm,stance\nCrème,0.12 m,lying\nCrème.png,12,lying", "utf-8-sig"),
    ],
)
def test_the_listing_as_spreadsheets_save_it(facts_with, listing, encoding):
    assert facts_with(listing, encoding) == Facts(12, "lying")


def test_an_option_overrides_the_listing_and_another_table_is_passed_over(facts_with):
    assert facts_with("product,height,stance\nCrème,12cm,lying", facts=Facts(30)) == Facts(
        30, "lying"
    )
    assert facts_with("product,background\nCrème,desk.jpg") == Facts()


@pytest.mark.parametrize(
    ("listing", "message"),
    [
        ("product,height\nCrème,12", "line 2: the height '12' needs one of the units"),
        ("product,stance\nCrème,upright", "line 2: the stance 'upright' is not one of"),
        ("product,height\nCrème,1cm\ncrème,2cm", "lines 2 and 3 disagree"),
        ("name,height\nCrème,1cm", "no column named product"),
        ("product,height,format_version\nCrème,1cm,2", "later release"),
    ],
)
def test_a_bad_listing_names_the_cause(facts_with, listing, message):
    with pytest.raises(UserError, match=f"products.csv: .*{message}"):
        facts_with(listing)
