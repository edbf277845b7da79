from django.urls import path

from plans.advance import views as advance
from plans.branches import views as branches
from plans.checks import views as checks
from plans.editing.views import edit
from plans.finder.views import workspace
from plans.panel import actions, attachments, views
from plans.pulls import views as pulls
from plans.routes.advance import plan_advance
from plans.routes.events import plan_events
from plans.routes.panel import plan_panel
from plans.routes.statuses import plan_statuses
from plans.routes.workspace import workspace_plans
from plans.starting import views as tasks

urlpatterns = [
    path("workspace/", workspace, name="workspace"),
    path("advance/settings/", advance.settings, name="advance-settings"),
    path("advance/export/", advance.export, name="advance-export"),
    path("advance/check/", advance.check, name="advance-check"),
    path("advance/rows/", advance.verdict_rows, name="advance-rows"),
    path("advance/send/", advance.send, name="advance-send"),
    path("advance/brake/", advance.brake, name="advance-brake"),
    path("task/new/", tasks.new, name="task-new"),
    path("task/part/", tasks.part, name="task-part"),
    path("task/repeat/", tasks.change_repeat, name="task-repeat"),
    path("task/change/", tasks.change, name="task-change"),
    path("task/branch/", branches.change, name="task-branch"),
    path("task/checks/", checks.change, name="task-checks"),
    path("task/pull/", pulls.change, name="task-pull"),
    path("panel/", views.panel, name="panel"),
    path("panel/answer/", actions.answer, name="panel-answer"),
    path("panel/edit/", edit, name="panel-edit"),
    path("panel/comment/", actions.comment, name="panel-comment"),
    path("panel/send-again/", actions.send_again, name="panel-send-again"),
    path("panel/acknowledge/", actions.acknowledge, name="panel-acknowledge"),
    path("panel/dismiss/", actions.dismiss, name="panel-dismiss"),
    path("panel/advance/", actions.advance, name="panel-advance"),
    path("panel/archive/", actions.archive, name="panel-archive"),
    path("panel/bind/", actions.bind, name="panel-bind"),
    path("panel/attach/", actions.attach, name="panel-attach"),
    path("panel/detach/", actions.detach, name="panel-detach"),
    path("panel/candidates/", actions.candidates, name="panel-candidates"),
    path("panel/attachment/", attachments.attachment, name="panel-attachment"),
    path("rabiroute/plan-advance", plan_advance),
    path("rabiroute/plan-events", plan_events),
    path("rabiroute/plan-panel", plan_panel),
    path("rabiroute/plan-statuses", plan_statuses),
    path("rabiroute/workspace-plans", workspace_plans),
]
