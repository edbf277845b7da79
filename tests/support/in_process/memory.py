"""What the product keeps in its modules, and a new process would not have. Each site starts without it."""

import asyncio
import contextlib
import copy
import importlib
import sys
from collections.abc import MutableMapping, MutableSequence, MutableSet
from functools import cache
from types import ModuleType

from django.conf import settings
from django.contrib.contenttypes.models import ContentType

from rabisite.runtime import tasks, versions

_PACKAGES = ("rabisite", "plans", "recap", "speech")
_CONTAINERS = (MutableMapping, MutableSequence, MutableSet)
_HOLDERS = (asyncio.Event, asyncio.Lock, asyncio.Semaphore, tasks.Shared)


@contextlib.contextmanager
def forgotten_afterwards():
    variables = [(module, name, getattr(module, name)) for module, name in _variables()]
    contents = [(value, _copy_of(value)) for _module, _name, value in variables]
    try:
        yield
    finally:
        for module, name, value in variables:
            setattr(module, name, value)
        for value, content in contents:
            _put_back(value, content)
        for name in settings.CACHES:
            versions.store(name).clear()
        ContentType.objects.clear_cache()


@cache
def _variables():
    """Constants are in capitals, so the other names that hold no code are all the state that there is."""
    for name in ("rabisite.asgi", "rabisite.urls"):  # Importing registers things, and happens only once.
        importlib.import_module(name)
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] in _PACKAGES]
    return [
        (module, name)
        for module in modules
        for name, value in vars(module).items()
        if name.islower() and not name.startswith("__") and not callable(value) and not isinstance(value, ModuleType)
    ]


def _copy_of(value):
    if isinstance(value, _HOLDERS):
        return {name: copy.copy(each) for name, each in vars(value).items()}
    return copy.copy(value) if isinstance(value, _CONTAINERS) else None


def _put_back(value, content):
    if content is None:
        return
    container = vars(value) if isinstance(value, _HOLDERS) else value
    container.clear()
    container.extend(content) if isinstance(container, MutableSequence) else container.update(content)
