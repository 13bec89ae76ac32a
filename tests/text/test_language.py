import pytest
from hypothesis import given
from hypothesis import strategies as st

from emoprobe.data.io import read_table
from emoprobe.data.table import ReadOptions
from emoprobe.text import language
from emoprobe.text.validation import get_text_status

ENGLISH = (
    "ok|no|nada|meh|fine|so so|LOL|😀😀|sad|mad|nope|so sad|a bit tense|I AM SO ANGRY|12345|gift|"
    "terrible service|no idea|normal|pain|die|I wanna die|Excelent servise|Rubish|omg lmao|"
    "Can't get HIV tests|pew pew pew|Dr Schofield|Ahahahahaha|sad ☹️ ☹️|"
    "Amazing, спасибо|aaaaaaaaaaah sooooo baaaaad|Thank you Nguyễn Thị Hương|"
    "Thanks to Wojciech Szczepański and Małgorzata|Ｉ＇ｍ ｓｏ ｐｒｏｕｄ ｏｆ ｈｅｒ"
).split("|")
FOREIGN = (
    "Estoy triste|Je suis triste|Estou com medo|Ik ben boos|Schrecklich|Muy Mal Servicio|"
    "Mujhe bahut gussa aa raha hai|Bahut bura laga yaar, very bad|"
    "The service was malísimo, nunca vuelvo|Estoy muy triste porque perdí mi trabajo|"
    "Je suis très content de te voir demain|Ich habe große Angst vor der Prüfung|"
    "Sono molto felice di vederti oggi|Jag är så glad att du kom hit idag|"
    "Saya sangat senang hari ini|Я очень рад тебя видеть|今日はとても悲しいです|我今天很高兴|"
    "أنا سعيد جدا اليوم"
).split("|")


def is_rejected(text):
    return get_text_status(text, english_only=True) == "not_english"


def test_informal_english_texts_are_accepted():
    assert list(filter(is_rejected, ENGLISH)) == []


def test_short_and_code_mixed_foreign_texts_are_rejected():
    assert [text for text in FOREIGN if not is_rejected(text)] == []


@pytest.mark.parametrize(
    ("file", "header"), [("empathetic-dialogues/test.tsv", True), ("goemotions/test.tsv", False)]
)
def test_english_false_rejection_rate_is_low(corpora, file, header):
    texts = list(read_table(corpora / file, ReadOptions(header=header)).iter_values(0))
    assert sum(map(is_rejected, texts)) <= 0.002 * len(texts)


@given(st.lists(st.sampled_from([*"aZ' _1@#.-", "http", "www."])).map("".join))
def test_ascii_shortcut_finds_same_words(text):
    assert language._split_prose(text) == language._split_prose(text + " ∑")
