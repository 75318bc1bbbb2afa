"""The ways to place. This file is light, so that the command lines can import it."""

from typing import Literal, get_args

Method = Literal["both", "scene", "ftopnet", "scorer", "prior"]
METHODS: tuple[Method, ...] = get_args(Method)
DEFAULT_METHOD: Method = "both"
