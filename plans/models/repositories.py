"""What the owner has set for a repository. It is kept here, because an agent can write any file of the repository."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from plans import topics
from rabisite.machine import repositories
from rabisite.runtime import live, paths

COMMAND_LIMIT = 2000


class Repository(models.Model):
    key = models.TextField(unique=True, editable=False)  # `folder` in normal form
    folder = models.TextField(_("folder"))  # the main checkout
    setup_command = models.TextField(_("Set-up command"), blank=True, max_length=COMMAND_LIMIT)
    check_command = models.TextField(_("Check command"), blank=True, max_length=COMMAND_LIMIT)
    minutes = models.IntegerField(
        _("Minutes for each command"), default=30, validators=[MinValueValidator(1), MaxValueValidator(24 * 60)]
    )
    mendings = models.IntegerField(
        _("Times that a failure goes back to the agent"),
        default=2,
        validators=[MinValueValidator(0), MaxValueValidator(10)],
    )
    # Ignored files that a worktree gets, as paths from the top. They count only without a `.worktreeinclude`.
    copied = models.JSONField(default=list, editable=False)

    class Meta:
        verbose_name = _("repository")
        verbose_name_plural = _("repositories")

    def __str__(self) -> str:
        return self.folder

    @property
    def name(self) -> str:
        return paths.workspace_name(self.folder)

    @classmethod
    def of(cls, folder: str) -> "Repository":
        """That which the folder is in. It is unsaved if the owner has set nothing yet."""
        main = repositories.of(folder).repository
        key = paths.workspace_identity(main)
        return cls.objects.filter(key=key).first() or cls(key=key, folder=main)

    def store(self) -> None:
        self.save()
        live.publish_on_commit([topics.TASKS, topics.LISTING])
