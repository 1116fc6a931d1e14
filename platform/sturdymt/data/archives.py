"""The archives of WMT and IWSLT: where they are published, and which of their members make which set."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Archive:
    url: str
    checksum: str


@dataclass(frozen=True)
class Packed:
    """A part of a corpus: for each language, its name in a mirror and its member of the archive."""

    archive: str
    names: dict[str, str]
    members: dict[str, str]


_WMT = "https://data.statmt.org"
_WIT3 = "https://raw.githubusercontent.com/hlt-mt/WIT3/master/archive/2017-01-trnted/texts"
# The training text as the index of TensorFlow Datasets states it, and the test sets as sacreBLEU's does.
ARCHIVES = {
    "europarl-v7": Archive(
        "http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz",
        "sha256:0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
    ),
    "commoncrawl": Archive(
        "http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
        "sha256:c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
    ),
    "news-commentary-v9": Archive(
        "http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz",
        "sha256:cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485",
    ),
    "newstest2008": Archive("https://statmt.org/wmt08/test.tgz", "md5:0582e4e894a3342044059c894e1aea3d"),
    "newstest2009": Archive("https://statmt.org/wmt09/test.tgz", "md5:da227abfbd7b666ec175b742a0d27b37"),
    "newstest2010": Archive("https://statmt.org/wmt10/test.tgz", "md5:491cb885a355da5a23ea66e7b3024d5c"),
    "newstest2011": Archive("https://statmt.org/wmt11/test.tgz", "md5:b0c9680adf32d394aefc2b24e3a5937e"),
    "newstest2012": Archive("https://statmt.org/wmt12/test.tgz", "md5:608232d34ebc4ba2ff70fead45674e47"),
    "newstest2013": Archive("https://statmt.org/wmt13/test.tgz", "md5:48eca5d02f637af44e85186847141f67"),
    "newstest2014": Archive("https://statmt.org/wmt14/test-full.tgz", "md5:a8cd784e006feb32ac6f3d9ec7eb389a"),
    "newstest2015": Archive("https://statmt.org/wmt15/test.tgz", "md5:67e3beca15e69fe3d36de149da0a96df"),
    "newstest2016": Archive(f"{_WMT}/wmt16/translation-task/test.tgz", "md5:3d809cd0c2c86adb2c67034d15c4e446"),
    "newstest2017": Archive(f"{_WMT}/wmt17/translation-task/test.tgz", "md5:86a1724c276004aa25455ae2a04cef26"),
    "newstest2018": Archive(f"{_WMT}/wmt18/translation-task/test.tgz", "md5:f996c245ecffea23d0006fa4c34e9064"),
    "newstest2019": Archive(f"{_WMT}/wmt19/translation-task/test.tgz", "md5:84de7162d158e28403103b01aeefc39a"),
    "newstest2020": Archive(f"{_WMT}/wmt20/translation-task/test.tgz", "md5:3b1f777cfd2fb15ccf66e9bfdb2b1699"),
    "iwslt17": Archive(f"{_WIT3}/en/de/en-de.tgz", "md5:d8a32cfc002a4f12b17429cfa78050e6"),
}


def wmt14_training() -> list[Packed]:
    return [
        Packed(
            name,
            {lang: f"wmt14/{name}.de-en.{lang}" for lang in ("de", "en")},
            {lang: f"{folder}{name}.de-en.{lang}" for lang in ("de", "en")},
        )
        for folder, name in (("training/", "europarl-v7"), ("", "commoncrawl"), ("training/", "news-commentary-v9"))
    ]


def newstest(name: str, source: str, target: str) -> Packed:
    year, other = int(name[-4:]), target if source == "en" else source
    if year < 2019:  # until then, one text served both directions
        source, target = "en", other
    folder = "" if year == 2011 else "test-full/" if year == 2014 else "test/" if year < 2019 else "sgm/"
    pair = f"{other}en" if year == 2014 else f"{source}{target}"
    roles = {source: "src", target: "src"} if year < 2014 else {source: f"{pair}-src", target: f"{pair}-ref"}
    spelt = {"cs": "cz"} if year < 2011 else {}
    return Packed(
        name,
        {lang: f"newstest/{source}-{target}/{name}.{lang}" for lang in roles},
        {lang: f"{folder}{name}-{role}.{spelt.get(lang, lang)}.sgm" for lang, role in roles.items()},
    )


def iwslt17(name: str) -> Packed:
    files = {lang: f"IWSLT17.TED.{name.removeprefix('iwslt17-')}.en-de.{lang}.xml" for lang in ("de", "en")}
    names, members = ({lang: f"{top}/{file}" for lang, file in files.items()} for top in ("iwslt17", "en-de"))
    return Packed("iwslt17", names, members)
