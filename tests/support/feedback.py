"""Answering a plan in its panel."""

from tests.support import shapes
from tests.support.agent import session_id
from tests.support.editor import Editor
from tests.support.waiting import until

ASK, COMMENT = "#ask form", "#feedback .composer"


class Plan:
    """One plan on the built-in Manager, as its agent writes it and its user sees it."""

    def __init__(self, site, agent):
        self.site, self.agent, self.session_id = site, agent, session_id()
        self.id = agent.create(self.session_id)

    def edit(self, status=None, **step):
        """Change the current step, and wait until the panel has the change."""
        plan = self.agent.read(self.id)
        steps = [each | step if each["id"] == plan["currentStepId"] else each for each in plan["steps"]]
        return self.patch(steps=steps, **{"status": status} if status else {})

    def patch(self, **changes):
        answer = self.agent.patch(self.id, **changes)
        assert answer.status_code == 200, answer.text
        return self.panel()

    def ask_approval(self, **request):
        return self.edit(approvalRequest=shapes.REQUEST | request)

    @property
    def editor(self):
        return Editor(self.site, self.agent, self.id)

    @property
    def deliveries(self):
        return self.panel().texts("#thread .delivery strong")

    def panel(self):
        return self.site.drawn(self.session_id, roleId=self.agent.persona, planId=self.id, reload=1)

    def answer(self, page=None, **values):
        return self.site.submit(page or self.panel(), ASK, **values)

    def comment(self, text, **more):
        return self.site.submit(self.panel(), COMMENT, text=text, **more)

    @property
    def feedback(self):
        return self.agent.read(self.id, "/feedback")["records"]

    @property
    def needs(self):
        """All that its pane has. The most pressing one must be in the list, in its own row or in its session's."""
        page = self.site.page("/", needs="all", roleId=self.agent.persona, planId=self.id)
        assert page.all("#pane .pane-title")
        kinds = [each["data-need"] for each in page.all("#pane [data-need]")]
        keys = (f"plan:{self.agent.persona}/{self.id}", f"session:{self.session_id}")
        rows = [each for each in page.all("#sessions [data-need]") if each["data-key"] in keys]
        assert [each["data-need"] for each in rows] == kinds[:1]
        return kinds

    def delivery_becomes(self, words):
        return until(lambda: words in (page := self.panel()).text("#thread .delivery") and page)
