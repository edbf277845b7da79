"""The panel's editor, used as a browser would."""

from tests.support.html import Html


class Editor:
    def __init__(self, site, agent, plan_id):
        self.site, self.agent, self.plan_id = site, agent, plan_id

    def panel(self):
        """Once it shows the Manager's latest version."""
        named = {"roleId": self.agent.persona, "planId": self.plan_id}
        self.site.page("/panel/", fragment=True, reload=1, **named)
        return self.site.drawn(**named)

    def open(self):
        return self.site.page(self.panel().attribute("#edit", "hx-get"), fragment=True)

    def post(self, page, order=None, **changes):
        """`title__do="x"` sets the field `title:do`, and None leaves one out."""
        page.soup.select_one("template").decompose()
        fields = {each["name"]: each.text.removeprefix("\n") for each in page.all("textarea")}
        fields |= {each["name"]: each.get("value", "on") for each in page.all("[type=hidden], [checked]")}
        fields |= {each.parent["name"]: each["value"] for each in page.all("option[selected]")}
        fields |= {"step": order or [each["value"] for each in page.all("[name=step]")], "do": "save"}
        fields |= {name.replace("__", ":"): value for name, value in changes.items()}
        self.posted = {name: value for name, value in fields.items() if value is not None}
        return self.post_again()

    def post_again(self):
        return Html(self.site.http.post("/panel/edit/", data=self.posted, headers={"HX-Request": "true"}))

    def save(self, order=None, **changes):
        answer = self.post(self.open(), order, **changes)
        assert answer.all("form") == [], answer.text("[role=alert]")

    def undo(self):
        self.posted = {each["name"]: each["value"] for each in self.panel().all("#edited [name]")}
        return self.post_again()

    @property
    def plan(self):
        return self.agent.read(self.plan_id)

    @property
    def titles(self):
        return [each["title"] for each in self.plan["steps"]]

    @property
    def comments(self):
        return [each["text"] for each in self.agent.read(self.plan_id, "/feedback")["records"]]
