"""The manual's links lead somewhere."""

import re
import unittest

from harness import ROOT


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Manual(unittest.TestCase):
    def test_every_link_has_its_target_and_the_readme_lists_every_page(self):
        pages = sorted((ROOT / "docs").glob("*.md"))
        for page in [ROOT / "README.md", *pages]:
            for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{name}#{anchor}"):
                    target = page.parent / name if name else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))
        for page in pages:
            self.assertIn(f"(docs/{page.name})", (ROOT / "README.md").read_text())
