import contextlib
import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from carecom_core.api import Box, UserError
from carecom_core.jobs.plan import Sources, plan
from carecom_core.jobs.table import parse_table, read_table
from support.inputs import catalogue

CLEAN = 'product,background,box,seed\nCrème 50%,Küche.jpg,"1,2,30,40",7\n'
FORMS = {
    "clean": CLEAN.encode(),
    "excel utf-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "excel ansi": CLEAN.encode("cp1252"),
    "unicode text": "product\tbackground\tbox\tseed\r\nCrème 50%\tKüche.jpg\t1,2,30,40\t7\r\n".encode(
        "utf-16"
    ),
    "semicolons": "sep=;\nProduct;Background;Box;Seed\n"
    "Crème 50%;Küche.jpg;1,2,30,40;7,0\n;;;\n".encode(),
    "corners": "product;background;X1;Y1;X2;Y2;seed\nCrème 50%;Küche.jpg;1;2,0;30;40;7".encode(),
    "a note of two lines": (CLEAN.replace("seed", "seed,note")[:-1] + ',"one\ntwo"').encode(),
    "titled": "Spring,,\n\nSEED, notes , Background ,box,product,\n"
    "7,x, Küche.jpg ,1 2 30 40,Crème 50%,\n".encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_spreadsheets_save_them(tmp_path, form):
    (tmp_path / "job.csv").write_bytes(FORMS[form])
    (row,) = read_table(tmp_path / "job.csv").rows
    assert (row.product, row.background, row.word.box, row.word.seed) == (
        "Crème 50%",
        "Küche.jpg",
        Box(1, 2, 30, 40),
        7,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2", "no header row"),
        ("product,background\n", "no rows"),
        ("product,background\na,", "line 2: names no background"),
        ("product,background,box\na,b,1,2,3,4", "line 2: has more cells"),
        ("product,background,seed\n\na,b,1.234", "line 3: the seed '1.234'"),
        ("product,background,seed\na,b,1.2E+15", "the seed '1.2E"),
        (
            'product,background,box\na,b,"0.3,0.2,0.6,0.9"',
            "line 2: the box .* looks like fractions",
        ),
        ('product,background,bbox\na,b,"1,2,30,40"', "column bbox could be read in several ways"),
        ("product,background,x,y,w,h\na,b,1,2,30,40", "column x could be read"),
        ("product,background,x1,y1\na,b,1,2", "needs all of x1"),
        (
            'product,background,note\na,b,"5 inch\nc,d,\ne,f,',
            "line 2: has a quote that is not closed",
        ),
        ('product,background,box\na,b,"1,2,3,4\nc,d,"1,2,3,4"', "line 2: has a quote"),
        ("product,background,remake\na,b,maybe", "remake is 'maybe'"),
        ("product,background,remake,approve\na,b,1,TRUE", "both remake and approve"),
        ("product,background,product\na,b,c", "column product twice"),
    ],
)
def test_an_ambiguous_table_names_the_cause(text, message):
    with pytest.raises(UserError, match=message):
        parse_table(text)


NAMES = (
    st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), min_size=1)
    .map(str.strip)
    .filter(bool)
)


@given(st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_names_survive(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("product", "background"), *rows])
    assert [(row.product, row.background) for row in parse_table(text.getvalue()).rows] == rows


@given(st.text('ab1,;"\n\r\0 .-'))
def test_any_body_gives_rows_or_a_users_error(body):
    with contextlib.suppress(UserError):
        assert all(
            row.product and row.background
            for row in parse_table("product,background,box,seed\n" + body).rows
        )


def test_a_table_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "vast.csv").open("wb") as file:
        file.truncate(10**10)
    with pytest.raises(UserError, match="limit of 50 MB"):
        read_table(tmp_path / "vast.csv")


def test_names_are_found_as_people_type_them(tmp_path):
    table = catalogue(tmp_path)
    table.write_text("product,background\nP0,.\\B1.PNG")
    (item,) = plan(
        Sources(tmp_path / "products", tmp_path / "backgrounds", table), tmp_path / "out"
    ).items
    assert (item.product, item.background) == (
        tmp_path / "products/p0.png",
        tmp_path / "backgrounds/b1.png",
    )


def test_names_beside_the_table_are_found_although_folders_are_given(tmp_path):
    table = catalogue(tmp_path, 1, 1)
    (item,) = plan(Sources(tmp_path / "products", tmp_path / "none", table), tmp_path / "out").items
    assert item.product.is_file() and item.background.is_file()


def test_ignored_columns_are_named(tmp_path):
    table = catalogue(tmp_path, 1, 1)
    table.write_text("product,background,Sead,\nproducts/p0,backgrounds/b0,7,")
    assert plan(Sources(table=table), tmp_path / "out").notes[0].endswith("are ignored: sead")
