from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildtool.base.diagnostics import RecipeError, RecipeFile
from buildtool.recipes.language.evaluator import evaluate


def values(text):
    return evaluate(RecipeFile(Path("r.eb"), text), {}).values


ATOMS = st.one_of(
    st.text("ab.-% {}s0", max_size=4).map(repr),
    st.integers(-3, 5).map(str),
    st.sampled_from(["True", "None", "x", "y"]),
)
FORMS = [
    *("({} + {})", "({} * {})", "({} - {})", "({} % {})", "({} == {})", "({} in {})", "({} or {})", "({} and not {})"),
    *("[{}, {}]", "({}, {})", "{{{}: {}}}", "({})[{}]", "({})[:{}]", "({} if {} else x)", "[({}, i) for i in {}]"),
    *("({}).join({})", "({}).split({})", "({}).replace({}, 'b')", "({}).format({})", "[str({}), len({})]", "[*{}, {}]"),
]
EXPRESSIONS = st.recursive(
    ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=5
)


@settings(max_examples=1500)
@given(EXPRESSIONS)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_an_expression_means_what_it_means_in_python(expression):
    text, expected = f"x = 'a.b'\ny = ['p', 'q']\nz = {expression}", {}
    try:
        exec(text, expected)
    except Exception:
        with pytest.raises(RecipeError, match=r"^r\.eb:3:\d+: "):
            values(text)
    else:
        assert values(text)["z"] == expected["z"]


@settings(max_examples=500)
@given(st.text(st.sampled_from("x=[](){}'\",.:%*+1 \n\\\0é#f"), max_size=30))
def test_any_text_gives_values_or_an_error_that_names_the_file(text):
    try:
        said = f"r.eb: {values(text)}"
    except RecipeError as error:
        said = str(error)
    assert said.startswith("r.eb:")


def test_statements_that_site_recipes_use():
    text = """
a = b = []
a += ['x']
c, (d, e) = 1, ('2', 3)
m = {'k': 1}
m['j'] = f'{c:03}-{d!r}'
for k, v in m.items():
    if k == 'k':
        continue
    b.append(v)
name = 'kept'
names = [name.upper() for name in 'pq']
"""
    found = values(text)
    assert (found["a"], found["e"], found["name"], found["names"]) == (["x", "001-'2'"], 3, "kept", ["P", "Q"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("import os", "'import' is not allowed"),
        ("x = open('f', 'w')", "calling 'open' is not allowed"),
        ("x = ''.__class__", "reading an attribute"),
        ("x = '{0.__class__}'.format(1)", "reads an attribute"),
        ("def f(): pass", "defining a function"),
        ("while True: pass", "'while'"),
        ("x = 'x' * 10**10", "limit of 64 MiB"),
        ("x = '%9999999999s' % 'a'", "limit of 64 MiB"),
        ("x = 9**9**9", "limit of 256 bits"),
        ("x = [0 for a in range(9999) for b in range(9999)]", "limit of 1,000,000 steps"),
        ("x = [1]\nfor i in x: x.append(i)", "limit"),
        ("x = []\nfor i in range(99): x = [x]", "limit of 50 levels"),
        ("x = " + "(" * 500 + ")" * 500, "nested"),
    ],
)
def test_code_and_excess_are_refused_with_their_line(text, cause):
    with pytest.raises(RecipeError, match=r"^r\.eb:\d:\d+: ") as refusal:
        values(text)
    assert cause in str(refusal.value)
