"""The settings that name a corpus."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from sturdymt.config.section import Name, Section

SPLITS = ("train", "dev", "test")

Entry = str | dict[str, str]  # a public set's name, a file, the path before `.LANG`, or a file for each language
Files = Entry | list[Entry] | None
Format = Literal["text", "tsv", "csv", "jsonl", "tmx", "xml", "sgml", "m2", "lang8", "norm", "lexnorm"]
NOISE_CORPORA = (
    "learner",
    "jfleg",
    "smith",
    "cweb",
    "gmeg-wiki",
    "eracond",
    "lexnorm2015",
    "multilexnorm",
    "rocs-mt",
    "lang8",
)


def is_public(entry: Entry) -> bool:
    """By the name alone, since a plan is made without data."""
    names = r"demo|multi30k|tatoeba|wmt14|europarl|newstest\d{4}|iwslt17-(dev|tst)\d{4}"
    return isinstance(entry, str) and (entry in NOISE_CORPORA or re.fullmatch(names, entry) is not None)


def _known_source(source: str) -> str:
    if source != "files" and not is_public(source):
        raise ValueError("it must be files, or a public corpus such as multi30k")
    return source


class Data(Section):
    name: Name = Field(description="What runs and reports call the corpus.")
    source: Annotated[str, AfterValidator(_known_source)] = Field(
        "files", description="Where the text comes from: `files`, or the name of a public corpus."
    )
    train: Files = Field(
        None, description="A file, the path before `.LANG`, a file for each language, a public set, or a list of these."
    )
    dev: Files = Field(None, description="The dev set, in the same forms. Unset, the corpus's own, or a held-out one.")
    test: Files = Field(None, description="The test set, likewise.")
    held_out: int = Field(1000, ge=1, le=10_000, description="The most pairs in a held-out dev or test set.")
    dev_lines: int | None = Field(
        None, ge=1, description="Score only this many dev pairs, spread evenly, to save time."
    )
    format: Format | None = Field(None, description="The format of your files. Unset, their suffixes decide.")
    columns: dict[str, str] = Field(
        {}, description="Each language's column or key, by name or number; or the languages in the columns' order."
    )
    encoding: str = Field("utf-8", description="The encoding of your files.")
    tokenised: bool = Field(False, description="Your files have spaces before punctuation, which are taken out.")
    targets: Literal["given", "model"] = Field(
        "given", description="With model, a hf model's own translations replace the training targets."
    )
    targets_beam: int = Field(
        1, ge=1, le=64, description="Their beam. If dev or test is held out from them, `decoding` applies."
    )
    lexicon: str | None = Field(None, description="Your own error list for the source language, in UTF-8.")
    max_characters: int = Field(2000, ge=1, description="A training pair with a longer side is dropped.")
    max_words: int | None = Field(None, ge=1, description="Likewise, in words.")

    def entries(self, split: str) -> list[Entry]:
        """What a split is made of. Nothing means that it is held out from the training text."""
        if setting := getattr(self, split):
            return setting if isinstance(setting, list) else [setting]
        has_none = self.source == "files" or (self.source in ("tatoeba", "europarl", "lang8") and split != "train")
        return [] if has_none else [self.source]

    @property
    def is_own(self) -> bool:
        """Whether any split holds text from the user's files, which may be private."""
        return not all(is_public(entry) for split in SPLITS for entry in self.entries(split))

    @field_validator("columns", mode="before")
    @classmethod
    def _order_to_numbers(cls, columns: object) -> object:
        if isinstance(columns, dict):
            return columns
        order = columns if isinstance(columns, list) else str(columns or "").strip("[]").split(",")
        return {str(lang).strip(): str(number) for number, lang in enumerate(order, start=1) if lang}

    @model_validator(mode="after")
    def _has_training_text(self) -> Self:
        if not (entries := self.entries("train")):
            raise ValueError("data.train is not set; write data.train=corpus.csv, or data.train=a for a.de and a.en")
        if self.source != "files" and not any(map(is_public, entries)):
            raise ValueError(f"data={self.source} has its own train set; add data=files to use yours")
        return self
