"""Reading a page the way a browser without scripts would."""

from bs4 import BeautifulSoup


class Html:
    def __init__(self, response):
        self.status = response.status_code
        self.source = response.text
        self.soup = BeautifulSoup(response.text, "html.parser")

    def all(self, selector):
        return self.soup.select(selector)

    def only(self, selector):
        """Leaves out the rest of the page."""
        parts, self.soup = self.all(selector), BeautifulSoup("", "html.parser")
        self.soup.extend(parts)
        return self

    def texts(self, selector):
        return [" ".join(each.get_text(" ").split()) for each in self.all(selector)]

    def text(self, selector="body"):
        return " ".join(self.texts(selector))

    def attribute(self, selector, name):
        return next((each.get(name) for each in self.all(selector)), None)

    def form(self, selector):
        """The form's address, and what it would submit untouched."""
        [form] = self.all(selector)
        values = {}
        for field in form.select("input[name], textarea[name], select[name]"):
            kind = field.get("type")
            if field.find_parent("template") or field.has_attr("disabled") or kind in ("file", "submit"):
                continue
            if field.name == "select":
                value = (field.select_one("[selected]") or field.select_one("option")).get("value")
            elif kind in ("checkbox", "radio") and not field.has_attr("checked"):
                continue
            else:
                default = "on" if kind == "checkbox" else ""
                value = field.get_text().removeprefix("\n") if field.name == "textarea" else field.get("value", default)
            values.setdefault(field["name"], []).append(value)
        return form.get("action", ""), values
