"""The settings that name a corpus."""

from typing import Literal, Self

from pydantic import Field, model_validator

from sturdymt.config.section import Name, Section

Files = str | dict[str, str] | None


class Data(Section):
    name: Name = Field(description="What runs and reports call the corpus.")
    source: Literal["demo", "multi30k", "files"] = Field("files", description="Where the text comes from.")
    train: Files = Field(None, description="Your training files: the path before `.LANG`, or a path for each language.")
    dev: Files = Field(None, description="Your dev files, in the same form.")
    test: Files = Field(None, description="Your test files, in the same form.")
    encoding: str = Field("utf-8", description="The encoding of your files.")
    lexicon: str | None = Field(None, description="Your own error list for the source language, in UTF-8.")
    max_characters: int = Field(2000, ge=1, description="A training pair with a longer side is dropped.")

    @model_validator(mode="after")
    def _files_match_source(self) -> Self:
        for split in ("train", "dev", "test"):
            if self.source == "files" and not getattr(self, split):
                raise ValueError(f"data.{split} is not set; for a.de and a.en, write data.{split}=a")
            if self.source != "files" and getattr(self, split):
                raise ValueError(f"data={self.source} has its own {split} set; add data=files to use yours")
        return self
