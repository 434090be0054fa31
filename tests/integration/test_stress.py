"""A slice of each ordeal in tests/stress.py."""

import random

import pytest

from harness import needs, ordeals


@pytest.mark.parametrize("ordeal", ordeals.ALL, ids=lambda ordeal: ordeal.__name__)
def test_a_slice_does_no_harm(tmp_path, ordeal):
    if ordeal is ordeals.full_disk:
        needs.namespaces()
    if ordeal is ordeals.virtual_threads:
        needs.jdk(21)
    assert ordeal(tmp_path, 0.01, random.Random(1))
