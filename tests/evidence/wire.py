"""Small activities, in the shapes that Copilot Studio sends."""

import itertools

_ids = itertools.count(1)


def _activity(kind, **fields):
    return {"type": kind, "id": f"a{next(_ids)}", "from": {"id": "bot", "role": "bot"}, **fields}


def message(text, **fields):
    return _activity("message", text=text, **fields)


def user(text, **fields):
    return message(text, **fields) | {"from": {"id": "user", "role": "user"}}


def event(name, value=None):
    return _activity("event", name=name, value=value)


def trace(name, value):
    return _activity("trace", valueType=name, value=value)


def plan(*steps, shown=None):
    definitions = [{"schemaName": key, "displayName": name} for key, name in (shown or {}).items()]
    value = {"steps": list(steps), "planIdentifier": "p", "toolDefinitions": definitions}
    return event("DynamicPlanReceived", value)


def step(schema_name, arguments=None, **ending):
    about = {"taskDialogId": schema_name, "stepId": f"s{next(_ids)}", "planIdentifier": "p"}
    return [
        event("DynamicPlanStepTriggered", about | {"thought": "It is needed."}),
        event("DynamicPlanStepBindUpdate", about | {"arguments": arguments or {}}),
        event("DynamicPlanStepFinished", about | {"state": "completed"} | ending),
    ]


def call(identity, name, status, **fields):
    entity = {"type": "toolCall", "toolCallId": identity, "toolName": name, "status": status, **fields}
    return _activity("typing", entities=[entity])
