"""The manual's links lead somewhere, and it lists the options, cards and report keys that Graft has."""

import re
import unittest

from harness import BIN, ROOT, CliTest, run

PAGES = (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md")))
PROGRAM = (BIN / "graft-run", BIN / "diffusion", "-n", 6)
OPTION = r"-(?:graft|mat_graft|pc_graftamg)_[a-z_]+"


def prose_of(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def section(title):
    return re.search(rf"(?ms)^## {title}$(.*?)^## ", prose_of(ROOT / "docs/reference.md"))[1]


def first_cells(text):
    return " ".join(re.findall(r"(?m)^\| (.*?) \|", text))


class Manual(CliTest):
    def test_links_lead_somewhere(self):
        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
                with self.subTest(page=page.name, link=f"{path}#{anchor}"):
                    target = page.parent / path if path else page
                    self.assertTrue(target.is_file())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_each_option_has_a_row_and_no_other_is_named(self):
        printed = self.succeed(*PROGRAM, "-pc_type", "graftamg", "-graft_backend", "checked", "-help").stdout
        options = set(re.findall(rf"(?m)^ *({OPTION})", printed))
        manual = "".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
        self.assertEqual(set(re.findall(OPTION, first_cells(manual))), options)
        self.assertEqual(set(re.findall(OPTION, manual)), options)

    def test_each_key_of_the_report_is_explained(self):
        types = ("-mat_type", "aijgraft", "-pc_type", "lu", "-graft_direct", 0, "-graft_backend", "checked")
        reports = [self.reported(*PROGRAM, *options)[0] for options in (types, ("-graft_estimate",))]
        report, estimate = reports
        text = section("The report")
        self.assertEqual(set(re.findall(r"`(\w+)`", first_cells(text))), {*report, *estimate, *report["solves"][0]})
        for key in (*estimate["estimate"], *report["operators"][0], *report["fallbacks"][0]):
            self.assertIn(f"`{key}`", text)

    def test_the_cards_are_those_that_have_an_estimate(self):
        listed = re.search(r"The card is (.*?), and the default", section("The estimate"))[1]
        known = re.search(r"choose from (.*)", run(*PROGRAM, "-graft_estimate", "none").stderr)[1]
        self.assertEqual(re.findall(r"`(\w+)`", listed), known.split(", "))


if __name__ == "__main__":
    unittest.main()
