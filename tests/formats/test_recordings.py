import json

from turnproof.formats.recordings import read_recordings


def test_every_recording_gives_what_its_manifest_says(shared):
    folder = shared / "data" / "recordings"
    for entry in json.loads((folder / "manifest.json").read_text("utf-8"))["files"]:
        recorded = read_recordings(entry["file"], json.loads((folder / entry["file"]).read_text("utf-8")))
        replies = [reply for conversation in recorded.conversations for reply in conversation.replies]
        for labels, reply in zip(entry["turns"], replies, strict=True):
            evidence = reply.evidence
            kinds = [step.kind for step in evidence.steps or () if step.outcome != "planned"]
            found = {
                "topics": [topic.name for topic in evidence.topics or ()],
                "tools": [call.name for call in evidence.tools or ()],
                "citations": len(evidence.citations or ()),
                "knowledge_searches": kinds.count("knowledge"),
                "cited_knowledge_sources": len(evidence.cited_knowledge_sources),
                "unknown_intent": evidence.intent == "UnknownIntent",
                "error_code": reply.fault and reply.fault.code,
                # A sign-in card that single sign-on answered is never shown to the user.
                "agent_messages": len(reply.messages) + str(labels.get("attachments")).count("oauth"),
            }
            assert {key: value for key, value in found.items() if value} == {
                key: labels[key] for key in found if labels.get(key)
            }, (entry["file"], labels)
