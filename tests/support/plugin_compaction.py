"""Adds to a synthetic transcript what Claude Code writes when a plugin compacts the session."""

import copy

NO_USAGE = {"input_tokens": 0, "output_tokens": 0}


def compact_by_plugin(session, keep, texts=("PLUGIN-SUMMARY",), clear=False, context=24_000):
    """Writes a boundary, the plugin's own `texts`, and the records in `keep`, whose results it can `clear`."""
    metadata = {"trigger": "auto", "preTokens": session.context}
    old_leaf, session.leaf, session.context = session.leaf, None, context
    session.add("system", subtype="compact_boundary", logicalParentUuid=old_leaf, compactMetadata=metadata)
    for text in texts:
        session.add("user", message={"role": "user", "content": text}, rowSource="hook")
    copies = []
    for original in keep:
        fields = copy.deepcopy({key: value for key, value in original.items() if key not in ("uuid", "parentUuid")})
        content = fields.get("message", {}).get("content")
        is_result = isinstance(content, list) and content[0]["type"] == "tool_result"
        if is_result and clear:
            message = {"role": "user", "content": [content[0] | {"content": "[cleared]"}]}
            copies.append(session.add("user", message=message, rowSource="hook"))
            continue
        if fields["type"] == "assistant":
            fields["message"]["usage"] = NO_USAGE
        if is_result:  # The client leaves this link as it was.
            fields["parentUuid"] = fields.setdefault("sourceToolAssistantUUID", original["parentUuid"])
        copies.append(session.add(**fields | {"copyOf": original["uuid"]}))
    return copies
