"""Replacing this process's environment, for libraries that read their settings from nowhere else."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


def adopt(env: Mapping[str, str]) -> None:
    os.environ.update(env)
    for name in os.environ.keys() - env.keys():
        del os.environ[name]


@contextmanager
def environment(env: Mapping[str, str]) -> Iterator[None]:
    """Only for a process that has no other thread at work."""
    before = dict(os.environ)
    adopt(env)
    try:
        yield
    finally:
        adopt(before)
