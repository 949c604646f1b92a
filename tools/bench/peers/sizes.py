"""The workloads' sizes, which the peers in Python share."""

from typing import NamedTuple

BATCH_SIZE = 64
CLASSES = 10
IMAGE_CLASSES = 1000
GPT_BATCH_SIZE = 16


class Transformer(NamedTuple):
    vocabulary: int
    length: int
    width: int
    heads: int
    depth: int


GPT = Transformer(vocabulary=256, length=128, width=128, heads=4, depth=4)
BERT = Transformer(vocabulary=30522, length=128, width=384, heads=12, depth=6)
