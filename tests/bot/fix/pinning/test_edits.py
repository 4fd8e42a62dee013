from textwrap import dedent

import pytest

from bot.fix.pinning.edits import with_seed
from bot.fix.tolerances.find.indexed_modules import IndexedModule
from bot.sourcecode.errors import CannotEdit
from bot.sourcecode.text import SourceFile

HEAD = "import random\n\nimport numpy as np\nfrom numpy.random import default_rng as make\n"


def pinned(body, libraries=(), test="t.py::test_a"):
    module = IndexedModule("t.py", SourceFile(HEAD + dedent(body)))
    text = with_seed(module, test, libraries, 7).decode()
    assert "hides a flake" in text
    return text.removeprefix(HEAD).replace("  # flakewarden: this seed hides a flake", "")


@pytest.mark.parametrize(
    "after",
    [
        "def test_a():\n    a, b, c = make(7), np.random.RandomState(8), make(1)\n",
        "def test_a():\n    a = random.Random(7)\ndef test_b():\n    a = make()\n",
        "def draw():\n    return make(7).random()\ndef test_a():\n    draw()\n",
        "def rng():\n    return make(7)\ndef test_a(rng):\n    pass\n",
    ],
)
def test_each_of_the_tests_own_generators_gets_a_seed_of_its_own(after):
    assert pinned(after.replace("(7)", "()").replace("(8)", "(seed=None)")) == after


@pytest.mark.parametrize(
    "body",
    [
        "def test_a():\n    for _ in range(3):\n        make()\n",
        "def draw():\n    return make().random()\ndef test_a():\n    draw() + draw()\n",
        "def draw():\n    return make().random()\ndef test_a():\n    [draw() for _ in range(3)]\n",
        "def rng():\n    return make()\ndef test_a(rng):\n    pass\ndef test_b(rng):\n    pass\n",
    ],
)
def test_a_generator_that_is_made_twice_or_shared_gets_no_seed(body):
    with pytest.raises(CannotEdit, match="its alone"):
        pinned(body)


def test_a_global_generator_is_seeded_after_the_docstring_and_put_back():
    assert pinned('def test_a(n):\n    """Why."""\n    # how\n    make()\n', ["numpy.random"]) == dedent('''\
        def test_a(n, request):
            """Why."""
            saved_numpy_state = np.random.get_state()
            request.addfinalizer(lambda: np.random.set_state(saved_numpy_state))
            np.random.seed(7)
            # how
            make(8)
        ''')


def test_a_unittest_puts_it_back_with_a_cleanup():
    body = "class Base(TestCase): pass\nclass A(Base):\n\tdef test_a(self):\n\t\tf()\n"
    seeding = "\t\tself.addCleanup(random.setstate, random.getstate())\n\t\trandom.seed(7)\n"
    assert pinned(body, ["random"], "t.py::A::test_a") == body.replace("\t\tf()", seeding + "\t\tf()")
