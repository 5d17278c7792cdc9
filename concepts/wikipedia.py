"""Simple English Wikipedia, as the default corpus."""

from cogmodels.downloads import Download

DOWNLOAD = Download(
    "corpus/simplewiki.txt.gz",
    "https://huggingface.co/datasets/wikimedia/wikipedia/resolve/"
    "b04c8d1ceb2f5cd4588862100d08de323dccfbaa/20231101.simple/train-00000-of-00001.parquet",
    "31bded16768a47c286becd292079122f5d7d4397a17b87d4250a00ccd581e6f0",
)
