"""The manual stays true to the product."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

import seabench
from docs.write_cli_reference import PAGE, commands, reference

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture(scope="module")
def options():
    return {
        context.command_path: {
            spelling
            for option in context.command.get_params(context)
            for spelling in (*option.opts, *option.secondary_opts)
        }
        for context in commands()
    }


def test_command_reference_is_current():
    assert PAGE.read_text() == reference(), "run python docs/write_cli_reference.py"


def test_every_public_name_exists_and_is_documented():
    pytest.importorskip("torchmetrics")
    text = (ROOT / "docs" / "reference" / "python.md").read_text()
    names = set(dir(seabench)) - {"__version__"}
    assert set(re.findall(r"^::: seabench\.(\w+)", text, re.MULTILINE)) == names
    assert [name for name in names if "Example" not in getattr(seabench, name).__doc__] == []


@pytest.mark.parametrize("name", sorted(set(dir(seabench)) - {"__version__"}))
def test_docstring_examples_give_what_they_show(name):
    value = getattr(seabench, name)
    names = vars(inspect.getmodule(value)) | {"seabench": seabench}
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(value), names, name, None, None)
    assert not doctest.DocTestRunner().run(example).failed


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


@each_page
def test_commands_and_their_options_exist(page, options):
    text = re.sub(r"\\\n", " ", page.read_text())
    fenced = re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL)
    blocks = "\n".join(code for language, code in fenced if language in ("", "sh"))
    for line in re.findall(r"^seabench [a-z].*", blocks, re.MULTILINE):
        words = shlex.split(line, comments=True)
        known = options.get(" ".join(words[:2])) or options[" ".join(words[:3])]
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= known, line
