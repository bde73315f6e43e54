"""OTLP, OpenTelemetry's format for spans, in its two encodings. The official protobuf messages read both."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from turnproof.evidence.spans import Span, read_span

_TRACE_ID_BYTES, _SPAN_ID_BYTES = 16, 8


def spans_in_protobuf(data: bytes) -> list[Span]:
    """The spans of one export. Raises `ValueError` if it is not one."""
    try:
        return list(_spans(ExportTraceServiceRequest.FromString(data)))
    except DecodeError:
        raise ValueError("this is not an OTLP export of traces in protobuf") from None


def spans_in_json(data: Any) -> list[Span]:
    """The spans of one export that has been parsed as JSON. Raises `ValueError` if it is not one."""
    try:
        export = json_format.ParseDict(data, ExportTraceServiceRequest(), ignore_unknown_fields=True)
    except (json_format.ParseError, TypeError) as error:
        raise ValueError(f"this is not an OTLP export of traces: {str(error)[:200]}") from None
    return list(_spans(export))


def empty_export(trace_id: str) -> bytes:
    """An export of one span that says nothing."""
    export = ExportTraceServiceRequest()
    spans = export.resource_spans.add().scope_spans.add().spans
    spans.add(trace_id=bytes.fromhex(trace_id), span_id=b"\x01" * _SPAN_ID_BYTES, name="turnproof")
    return export.SerializeToString()


def _spans(export: ExportTraceServiceRequest) -> Iterator[Span]:
    for resource in export.resource_spans:
        for scope in resource.scope_spans:
            yield from map(_span, scope.spans)


def _span(sent: trace_pb2.Span) -> Span:
    if not (sent.trace_id and sent.span_id):
        raise ValueError(f'the span "{sent.name[:80]}" has no trace id or no span id')
    has_remote_parent = bool(sent.flags & trace_pb2.SPAN_FLAGS_CONTEXT_IS_REMOTE_MASK)
    span = Span(
        trace_id=_hex(sent.trace_id, _TRACE_ID_BYTES),
        id=_hex(sent.span_id, _SPAN_ID_BYTES),
        parent_id=_hex(sent.parent_span_id, _SPAN_ID_BYTES) if any(sent.parent_span_id) else "",
        start_ns=sent.start_time_unix_nano,
        end_ns=sent.end_time_unix_nano,
        is_entry=has_remote_parent or sent.kind == trace_pb2.Span.SPAN_KIND_SERVER,
        failed=sent.status.code == trace_pb2.Status.STATUS_CODE_ERROR,
        lost_attributes=sent.dropped_attributes_count > 0,
    )
    return read_span(span, sent.name, _mapping(sent.attributes))


def _hex(identity: bytes, size: int) -> str:
    # OTLP's JSON has ids in hexadecimal, which protobuf has decoded as if it were base64. This undoes that.
    return b64encode(identity).decode().lower() if len(identity) == size * 3 // 2 else identity.hex()


def _mapping(pairs: Iterable[KeyValue]) -> dict[str, Any]:
    return {pair.key: _value(pair.value) for pair in pairs}


def _value(value: AnyValue) -> Any:
    match value.WhichOneof("value"):
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _mapping(value.kvlist_value.values)
        case None | "bytes_value":
            return None
        case field:
            return getattr(value, field)
