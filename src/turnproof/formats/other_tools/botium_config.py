"""What a project's `botium.json` says about how its convos are read."""

from dataclasses import dataclass, field
from pathlib import Path

from turnproof.formats.files import decode_text, read_bytes
from turnproof.formats.other_tools.building import is_true, mapping_of, text_of
from turnproof.formats.tables.expectations import items_of
from turnproof.formats.yaml_json import Document

_FOLDERS_ABOVE = 3  # by custom, convos are in spec/convo or a folder within it


@dataclass(slots=True)
class BotiumConfig:
    """The settings that decide a verdict. The defaults are Botium's."""

    matching: str = "wildcardIgnoreCase"
    plugins: list[str] = field(default_factory=list)
    """The names of the project's own commands, which would otherwise be taken for text."""
    global_plugins: list[str] = field(default_factory=list)
    """Those that apply to every convo, though none names them."""

    @classmethod
    def read(cls, name: str, data: bytes) -> BotiumConfig:
        """From the content of a `botium.json`."""
        document = mapping_of(Document(name, decode_text(data, name), is_json=True).data)
        capabilities = mapping_of(mapping_of(document.get("botium")).get("Capabilities"))
        config = cls()
        config.matching = text_of(capabilities.get("SCRIPTING_MATCHING_MODE")) or config.matching
        for key in ("ASSERTERS", "LOGIC_HOOKS", "USER_INPUTS"):
            for plugin in map(mapping_of, items_of(capabilities.get(key))):
                if ref := text_of(plugin.get("ref")):
                    config.plugins.append(ref)
                    if is_true(plugin.get("global")):
                        config.global_plugins.append(ref)
        return config

    @classmethod
    def nearest(cls, folder: Path | None) -> BotiumConfig:
        """That of the project which a folder is part of. An uploaded file has no folder."""
        if folder is not None:
            folder = folder.resolve()
            for each in (folder, *folder.parents[:_FOLDERS_ABOVE]):
                if (path := each / "botium.json").is_file():
                    return cls.read(str(path), read_bytes(path))
        return cls()
