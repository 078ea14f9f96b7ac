"""Sphinx's settings. It reads from the repository's root, so that links keep their sense."""

import re
import shutil
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.logging import getLogger

import matstack

project = "matstack"
release = matstack.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "docs/*.md", "docs/*.rst"]
exclude_patterns = [".*", "build", "dist"]
nitpicky = True
smartquotes_action = "D"  # Only dashes, since quotes in docstrings are Python's.
myst_heading_anchors = 4
default_role = "literal"
# Nearly every annotation is Any, and the docstrings give the shapes.
autodoc_typehints = "none"
autodoc_member_order = "bysource"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"matstack {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_theme_options = {"top_of_page_buttons": []}
html_show_copyright = html_show_sphinx = html_use_index = html_domain_indices = False

# On these pages a bare `solve` is Python's. Elsewhere it may be another language's or library's.
PYTHON_PAGES = ("docs/python", "docs/reference")


def add_navigation(app: Sphinx, page: str, source: list[str]) -> None:
    """Make the sidebar of the README's tables of pages, so that a page left out of them fails."""
    if page != root_doc:
        return
    tables = source[0].partition("\n## Documentation\n")[2]
    for caption, rows in re.findall(r"^\| (.+?) \|.*\n\|-.*\n((?:\|.*\n)+)", tables, re.M):
        links = re.findall(r"^\| \[(.+?)\]\((.+?)\)", rows, re.M)
        entries = "".join(f"{title} <{path}>\n" for title, path in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{entries}```\n"


def link_names(app: Sphinx, tree: nodes.document) -> None:
    """Link `ms.solve` or `ms.solve(a, b)` to the reference, which then has to hold that name."""
    for code in list(tree.findall(nodes.literal)):
        found = re.fullmatch(r"(@?ms\.|matstack\.)?([A-Za-z][\w.]*)(\(.*)?", code.astext())
        if not found or isinstance(code.parent, (nodes.reference, nodes.title, pending_xref)):
            continue
        prefix, name, _ = found.groups()
        is_ours = name.partition(".")[0] in matstack.__all__
        if prefix in ("ms.", "@ms.") or (is_ours and (prefix or app.env.docname in PYTHON_PAGES)):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=f"matstack.{name}")
            link.source, link.line = code.source, code.line
            code.replace_self(link)
            link.append(code)


def unlink_folders(app: Sphinx, tree: nodes.document) -> None:
    """The site holds a copy of each source file that a page links to, but cannot list a folder."""
    here = Path(app.env.doc2path(app.env.docname)).parent
    for link in list(tree.findall(pending_xref)):
        if link["reftype"] == "myst" and link["reftarget"] and (here / link["reftarget"]).is_dir():
            link.replace_self(link.children)


def require_every_name(app: Sphinx, environment: BuildEnvironment) -> None:
    for name in matstack.__all__:
        if f"matstack.{name}" not in environment.domains.python_domain.objects:
            getLogger(__name__).warning("docs/reference.rst leaves out matstack.%s", name)


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.connect("doctree-read", link_names)
    app.connect("doctree-read", unlink_folders)
    app.connect("env-check-consistency", require_every_name)
    app.connect("build-finished", add_index)
