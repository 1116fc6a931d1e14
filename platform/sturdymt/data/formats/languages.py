"""Which language a column's header, a key or a tag names."""

import re
import unicodedata

MAX_LABEL = 200  # characters; anything longer is text

# ISO 639 codes, the English name and the language's own. The commonest also have their names in neighbouring ones.
_LANGUAGES = [
    *("ar ara arabic العربية", "bg bul bulgarian български", "bn ben bengali", "ca cat catalan català"),
    *("cs ces cze cz czech čeština tschechisch", "da dan danish dansk", "el ell gre greek ελληνικά"),
    *("de deu ger german deutsch allemand alemán tedesco", "en eng english englisch anglais inglés inglese engels"),
    *("es spa spanish español spanisch espagnol", "et est estonian eesti", "fa fas per persian", "ha hau hausa"),
    *("fi fin finnish suomi", "fr fra fre french français französisch francés", "he heb hebrew", "hi hin hindi"),
    *("hr hrv croatian hrvatski", "hu hun hungarian magyar", "id ind indonesian", "is isl ice icelandic íslenska"),
    *("it ita italian italiano italienisch italien", "ja jpn japanese 日本語", "ko kor korean 한국어", "th tha thai"),
    *("lt lit lithuanian lietuvių", "lv lav latvian latviešu", "nl nld dut dutch nederlands", "pl pol polish polski"),
    *("no nor norwegian norsk", "pt por portuguese português", "ro ron rum romanian română", "ru rus russian русский"),
    *("sk slk slo slovak slovenčina", "sl slv slovenian slovenščina", "sr srp serbian српски", "ta tam tamil"),
    *("sv swe swedish svenska", "sw swa swahili kiswahili", "tr tur turkish türkçe", "uk ukr ukrainian українська"),
    *("vi vie vietnamese", "zh zho chi chinese 中文"),
]
_CODES = {name: names.split()[0] for names in _LANGUAGES for name in names.split()}
# Words that stand beside a language's name, as in `text_de` or `Source (German)`.
_FILLERS = {"text", "texts", "sentence", "segment", "translation", "translations", "source", "target", "src", "tgt"}
# A script or a region, as in `zh-Hans`, `de_AT`, `es-419` or `German (Austria)`. `de_id` is an identifier.
_VARIETY = re.compile(r"([-_](hans|hant|latn|cyrl))?([-_](?!id)([a-z]{2}|\d{3}))?$| ?\([^()]*\)$")


def fold(label: str) -> str:
    """Without the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFC", label[:MAX_LABEL]).casefold().split())


def closeness(label: str, lang: str) -> int:
    """2 if the label names the language, 1 if it names a variety of it, and otherwise 0."""
    if not (wanted := _meaning(fold(lang))):  # a direction such as src-tgt
        return 2 * (fold(label) == fold(lang))
    if _meaning(fold(label)) == wanted:
        return 2
    return int(_meaning(_VARIETY.sub("", fold(label), count=1)) == wanted)


def is_filler(label: str) -> bool:
    """Whether it is a header such as `source`, which names no language."""
    return fold(label) in _FILLERS


def _meaning(label: str) -> list[str]:
    words = [word for word in re.findall(r"[^\W_]+", label) if word not in _FILLERS]
    return [_CODES.get(word, word) for word in words[:1]] + words[1:]
