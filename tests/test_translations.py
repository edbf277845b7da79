import re
import shutil
import subprocess
import sys

import polib
import pytest

from tests.support.environment import environment
from tests.support.paths import ROOT

CATALOGUE = "rabisite/locale/zh_Hans/LC_MESSAGES/django.po"


def test_every_translation_is_there_and_keeps_its_placeholders():
    def placeholders(text):
        return sorted(re.findall(r"%\(\w+\)s", text))

    entries = polib.pofile(str(ROOT / CATALOGUE))
    assert [each.msgid for each in entries if not each.translated()] == []
    pairs = [(each.msgid, text) for each in entries for text in each.msgstr_plural.values() or [each.msgstr]]
    assert [source for source, text in pairs if placeholders(source) != placeholders(text)] == []


def test_no_text_hides_from_gettext_in_an_f_string():
    sources = [file for name in ("rabisite", "plans", "recap", "speech") for file in (ROOT / name).rglob("*.py")]
    assert [file for file in sources if re.search(r"\{(_|gettext)\(['\"]", file.read_text(encoding="utf-8"))] == []


@pytest.mark.skipif(not shutil.which("xgettext"), reason="gettext is not installed.")
def test_the_catalogue_has_exactly_the_texts_of_the_source(tmp_path):
    for name in ("rabisite", "plans", "recap", "speech", "templates"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    command = [
        sys.executable,
        shutil.copy(ROOT / "manage.py", tmp_path),
        "makemessages",
        "-l",
        "zh_Hans",
        "--no-obsolete",
    ]
    subprocess.run(command, cwd=tmp_path, env=environment(tmp_path / ".data"), check=True, capture_output=True)
    found, kept = (
        {(each.msgctxt, each.msgid) for each in polib.pofile(str(root / CATALOGUE))} for root in (tmp_path, ROOT)
    )
    assert found == kept
