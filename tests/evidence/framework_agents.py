"""Two agents on real frameworks with scripted models. Their instrumentation alone writes the spans.

Each refunds the amount that it is asked for. The exporter is set up by the environment, as a user's is.
"""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)


def issue_refund(amount: int) -> dict:
    """Refunds an amount."""
    return {"refunded": amount}


def on_pydantic_ai():
    from pydantic_ai import Agent, ModelResponse, RequestUsage, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _info):
        usage = RequestUsage(input_tokens=100, output_tokens=10)
        if len(messages) > 1:
            return ModelResponse([TextPart("Refunded.")], usage=usage)
        amount = int(messages[0].parts[-1].content)
        return ModelResponse([ToolCallPart("issue_refund", {"amount": amount})], usage=usage)

    Agent.instrument_all()
    agent = Agent(FunctionModel(model), tools=[issue_refund])

    async def reply(ask):
        return (await agent.run(ask)).output

    return reply


def on_langchain():
    from langchain_core.documents import Document
    from langchain_core.language_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnableLambda
    from langchain_core.tools import tool
    from openinference.instrumentation.langchain import LangChainInstrumentor

    class Policies(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document("Free.", metadata={"source": name}) for name in ("delivery.md", "returns.md")]

    def steps(ask):
        usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
        call = {"name": "issue_refund", "args": {"amount": int(ask)}, "id": "call-1"}
        script = [
            AIMessage("", tool_calls=[call], usage_metadata=usage),
            AIMessage("Refunded.", usage_metadata=usage),
        ]
        model = GenericFakeChatModel(messages=iter(script))
        Policies().invoke(ask)
        result = tool(issue_refund).invoke(model.invoke(ask).tool_calls[0])
        return model.invoke([ask, result]).content

    LangChainInstrumentor().instrument()
    return lambda ask: RunnableLambda(steps).invoke(ask)


_FRAMEWORKS = {"pydantic_ai": on_pydantic_ai, "langchain": on_langchain}


def __getattr__(name):
    """Imports a framework only when its agent is asked for."""
    if name not in _FRAMEWORKS:
        raise AttributeError(name)
    return _FRAMEWORKS[name]()
