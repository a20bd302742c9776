"""Formats JSON with one entry a line, which keeps fixtures small and their diffs readable."""
import json


def dumps(value: object, levels: int = 2) -> str:
    """Breaks lines in the outer `levels` of nesting only."""
    if levels and isinstance(value, dict):
        entries = (f"{json.dumps(key)}:{dumps(entry, levels - 1)}" for key, entry in value.items())
        return "{\n" + ",\n".join(entries) + "\n}"
    if levels and isinstance(value, list):
        return "[\n" + ",\n".join(dumps(entry, levels - 1) for entry in value) + "\n]"
    return json.dumps(value, separators=(",", ":"))
