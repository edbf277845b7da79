"""Finding things on DSH's own page."""

FRAME = "iframe[src*='/panel/']:visible"


def select(page, title):
    page.get_by_role("treeitem").get_by_text(title).click()


def entry(page):
    return page.get_by_role("button", name="Show the plan")
