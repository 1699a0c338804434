"""What the page asks for, as it travels from the server to a tab's process."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from secrets import token_urlsafe
from typing import Self

_LONGEST_NAME = 255


@dataclass(frozen=True)
class Upload:
    key: str
    name: str  # a label for messages and the download; never opened
    content: bytes = field(repr=False)

    @classmethod
    def of(cls, name: str, content: bytes) -> Self:
        # Windows' rules take both kinds of slash, and a drive, for the end of a folder.
        name = PureWindowsPath(re.sub(r"[\x00-\x1f\x7f]", " ", name)).name[-_LONGEST_NAME:]
        return cls(token_urlsafe(9), name if name.strip(". ") else "table", content)


@dataclass(frozen=True)
class Order:
    action: str  # read or run
    verb: str
    upload: Upload
    edits: Mapping[str, str | list[str]]  # the settings that were changed in the page, as typed
    new: Upload | None = None  # another upload that holds the new rows
