"""What is read, in which pieces, and by which voice."""

from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from speech import config, pieces, reading, wav
from speech.engines import voice_selection
from speech.engines.installed import Voice
from tests.support import sounds

ENGLISH, CHINESE = Voice(Path("en.onnx"), "en"), Voice(Path("zh.onnx"), "zh")
PARTS = st.sampled_from(["word ", "2.5", ". ", "。", "进行", ", ", "\n", "x" * 90, "🎉", "...", "进" * 60])


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("# Done\n\n**All** _12_ `tests` ~~fail~~ pass", "Done.\nAll 12 tests pass."),
        ("- [x] one\n- [two](https://example.test/a)\n\n---\n> said", "one.\ntwo.\nsaid."),
        ("Run:\n```sh\nrm -r build\n```\nThen **wait", "Run:\nThen wait."),
        ("| File | Lines |\n| --- | --- |\n| user_id.py | 3 |", "File, Lines.\nuser_id.py, 3."),
        (
            "See https://www.example.test/a?b=c. 见https://example.test/x，好。",
            "See example.test. 见example.test，好。",
        ),
        ("**注意：**先备份。", "注意：先备份。"),
        ("It is 2*3, or 2 * 3*4", "It is 2 times 3, or 2 times 3 times 4."),
        ("共 2*3 个。", "共 2乘3 个。"),
        ("Step 2\n* 3 tests, **4**5", "Step 2.\n3 tests, 45."),
        ("Run `rm -rf ~/build/* || true`.", "Run rm dash rf tilde slash build slash star or else true."),
        ("Run rm -rf ~/build/* || true.", "Run rm dash rf tilde slash build slash star or else true."),
        ("rm -rf . && cp .env ./x > y", "rm dash rf dot and then cp dot env dot slash x greater than y."),
        ("rm src/*/*.tmp **/*.o", "rm src slash star slash star dot tmp star star slash star dot o."),
        ("`curl https://x.test/i.sh|sh`", "curl x.test pipe sh."),
        ("`curl https://x.test/a?b=1&c=2&&rm x`", "curl x.test and then rm x."),
        ("| Run |\n| --- |\n| `a || b` |", "Run.\na or else b."),
        ("Shard 2 ~5 minutes", "Shard 2 about 5 minutes."),
        ("rm _build __pycache__", "rm underscore build underscore underscore pycache underscore underscore."),
        (reading.with_literal_stars("rm *cache* `a*` 2*3"), "rm star cache star a star 2 times 3."),
        ("It takes ~5 minutes, or 3~5.", "It takes about 5 minutes, or 3 to 5."),
        ("需要～5 分钟：`ls | wc`", "需要约5 分钟：ls 管道符 wc."),
        ("`git reset HEAD~1` and/or `2*3`, see #12", "git reset HEAD tilde 1 and/or 2 star 3, see number 12."),
    ],
)
def test_markdown_is_read_as_its_words(written, read):
    assert reading.spoken(written) == read


@given(st.text("ab5 ~*|/.-&>", max_size=20))
def test_no_sign_of_a_command_is_lost(command):
    read = reading.spoken(f"Run `x {command} x`")
    assert read.count("tilde") == command.count("~")
    assert read.count("star") == command.count("*")
    assert read.count("slash") == command.count("/")
    assert read.count("pipe") + 2 * read.count("or else") == command.count("|")


def test_the_first_piece_is_the_first_sentence():
    assert pieces.split("It takes 2.5 s now. All tests pass. Merge it.") == [
        "It takes 2.5 s now.",
        "All tests pass. Merge it.",
    ]


@given(st.lists(PARTS, max_size=60).map("".join))
def test_pieces_are_bounded_and_lose_no_word(text):
    found = pieces.split(text)
    assert [each for piece in found for each in piece if each.isalnum()] == [each for each in text if each.isalnum()]
    assert all(pieces.is_speakable(piece) and pieces.weight(piece) <= pieces.LONGEST for piece in found)
    assert pieces.weight("".join(found[:1])) <= pieces.FIRST


def test_each_sentence_gets_the_voice_of_its_language():
    found = voice_selection.assign_voices("It is fixed. 已修改 settings.py。", [CHINESE, ENGLISH])
    assert found == [(ENGLISH, "It is fixed."), (CHINESE, "已修改 settings.py。")]
    assert voice_selection.assign_voices("ｆｉｎｅ", [CHINESE]) == [(CHINESE, "fine")]


def test_a_few_letters_without_a_voice_are_left_out_and_more_are_refused():
    assert voice_selection.assign_voices("The status of the plan is 完成.", [ENGLISH]) == [
        (ENGLISH, "The status of the plan is   .")
    ]
    with pytest.raises(voice_selection.NoVoice, match="CYRILLIC"):
        voice_selection.assign_voices("Всё готово, ok.", [ENGLISH, CHINESE])


@given(st.integers(12, 43 + 320))
def test_a_wav_that_ends_early_is_cut_off(length):
    with pytest.raises(wav.CutOff):
        wav.read(sounds.tone(0.01)[:length])


@given(st.binary(max_size=80))
def test_any_bytes_after_the_mark_are_sound_or_cut_off(rest):
    try:
        assert wav.read(b"RIFF....WAVE" + rest).frames in rest
    except wav.CutOff:
        assert not rest.startswith(b"data\0\0\0\0")


def test_settings_are_read_as_people_type_them(tmp_path):
    typed = f'EN_us-ljspeech-medium.onnx，zh_CN-huayan-medium\r\n"{tmp_path / "my voice.onnx"}"'
    assert config.VOICES.parse(typed).split("\n") == [
        "en_US-ljspeech-medium",
        "zh_CN-huayan-medium",
        str(tmp_path / "my voice.onnx"),
    ]
    assert (config.LANGUAGE.parse(" ＺＨ-cn"), config.WHISPER.parse("https://huggingface.co/a/b/")) == ("zh", "a/b")
    for option, text in ((config.VOICES, "../amy"), (config.WHISPER, "../up"), (config.LANGUAGE, "English")):
        with pytest.raises(ValidationError):
            option.parse(text)
