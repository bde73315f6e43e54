"""A travel agent on a2a-sdk's own server."""

import asyncio
import contextlib
import socket
from hashlib import sha256

import uvicorn
from a2a.helpers import (
    get_data_parts,
    new_data_part,
    new_task_from_user_message,
    new_text_message,
    new_text_part,
)
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from a2a.types import AgentCapabilities, AgentCard, AgentInterface, AgentSkill
from starlette.applications import Starlette


class Travel(AgentExecutor):
    async def execute(self, context, queue):
        ask = context.get_user_input()
        if files := [part for part in context.message.parts if part.raw]:
            ask += "".join(
                f" {file.filename} {file.media_type} {sha256(file.raw).hexdigest()}" for file in files
            )
        if ask == "context?":
            return await queue.enqueue_event(
                new_text_message(context.context_id, context_id=context.context_id)
            )
        task = context.current_task or new_task_from_user_message(context.message)
        if not context.current_task:
            await queue.enqueue_event(task)
        updater = TaskUpdater(queue, task.id, task.context_id)

        def said(text):
            return updater.new_agent_message([new_text_part(text)])

        await updater.start_work(said("Looking."))
        endings = {"fail": updater.failed, "reject": updater.reject, "sign in": updater.requires_auth}
        if ask in endings:
            return await endings[ask](said("Not for you."))
        if ask == "crash":
            raise RuntimeError("the database is down")
        if ask == "book":
            await updater.add_artifact([new_text_part("Draft booking.")])
            return await updater.requires_input(said("Where to?"))
        if data := get_data_parts(context.message.parts):
            await updater.add_artifact([new_data_part({"echo": data[0]})])
        elif ask != "no artifact":
            await asyncio.sleep(1 if ask == "slow" else 0)
            for index, piece in enumerate(["Boo", "ked: " if context.current_task else "ks on ", ask]):
                await updater.add_artifact([new_text_part(piece)], artifact_id="answer", append=index > 0)
        return await updater.complete()

    async def cancel(self, context, queue):
        raise NotImplementedError


class Impatient(DefaultRequestHandler):
    """Answers at once and works on, as the protocol allows."""

    async def on_message_send(self, params, context):
        params.configuration.return_immediately = True
        return await super().on_message_send(params, context)


@contextlib.asynccontextmanager
async def serving(
    version="1.0",
    *,
    streaming=False,
    handler=DefaultRequestHandler,
    host="localhost:9",
    card_at="/.well-known/agent-card.json",
):
    """The agent's address. Its card names another port, as it would behind a proxy."""
    card = AgentCard(
        name="Travel",
        description="Books trips.",
        version="1",
        supported_interfaces=[
            AgentInterface(url=f"http://{host}/rpc", protocol_binding="JSONRPC", protocol_version=version)
        ],
        capabilities=AgentCapabilities(streaming=streaming),
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain"],
        skills=[AgentSkill(id="book", name="Book", description="Books a trip.", tags=["travel"])],
    )
    calls = create_jsonrpc_routes(
        handler(Travel(), InMemoryTaskStore(), card), "/rpc", enable_v0_3_compat=version == "0.3"
    )
    app = Starlette(routes=[*create_agent_card_routes(card, card_url=card_at), *calls])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    server.capture_signals = contextlib.nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await running
