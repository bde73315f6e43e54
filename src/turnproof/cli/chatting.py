"""A chat in the terminal.

The main thread reads the keyboard, and the conversation runs on an event loop in a second thread. That way a
late message from the agent appears while the user is still typing.
"""

import asyncio
import json
import sys
import threading
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import typer
from pydantic import ValidationError

from turnproof.agents.buttons import buttons_by_title, buttons_of, which_of
from turnproof.cli.screen import complain, dim, note, say
from turnproof.cli.views import reply_lines, spoken
from turnproof.formats.files import write_atomically
from turnproof.formats.writing import write_set
from turnproof.model.conversation import Message, Reply
from turnproof.model.errors import TurnproofError, suggest
from turnproof.model.reading.messages import Reading
from turnproof.model.testset import Case, TestSet, Turn
from turnproof.model.text import count, folded, quote, readable
from turnproof.workspace.authoring.chat import Chat
from turnproof.workspace.workspace import Workspace

HELP = """\
/press TITLE [JSON]  press a button, with the values of its card's inputs
/press TITLE #WHICH  press one of several with that title, such as /press Approve #2
/submit JSON         submit a card's data
/event NAME [JSON]   send an event
/save FILE           save the chat as one conversation case (.yaml, .json, .csv or .xlsx)
/questions FILE      save each question as a case of its own
/record FILE         save a scrubbed recording (.json) for a bug report
/quit                leave; so does Ctrl-C
//text               say a text that begins with a slash"""
_PROMPT = "You       "
_LOOK_SECONDS = 0.2


@contextmanager
def _loop_in_a_thread[T]() -> Iterator[Callable[[Coroutine[Any, Any, T]], T]]:
    """Starts an event loop in a thread. Yields a function that runs a coroutine on it, until Ctrl-C."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)

    def call(work: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, loop)
        try:
            while not wait([future], _LOOK_SECONDS).done:  # on Windows, Ctrl-C cannot end a longer wait
                pass
            return future.result()
        finally:
            future.cancel()

    thread.start()
    try:
        yield call
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()


def run_chat(agent: str | None, profile: str | None, *, greet: bool, variables: dict[str, str]) -> bool:
    """Chats until the input ends, and says whether every line could be carried out."""
    with Workspace.open() as workspace, _loop_in_a_thread() as call:
        terminal = Terminal(call(Chat.open(workspace, agent, profile)), variables)
        try:
            call(terminal.start(greet=greet))
            while (line := terminal.read()) is not None:
                call(terminal.do(line))
            call(terminal.finish())
        except KeyboardInterrupt:
            say("")
        finally:
            call(terminal.close())
    return terminal.by_hand or not terminal.refused


class Terminal:
    """Carries out typed lines, and prints each message once."""

    def __init__(self, chat: Chat, variables: dict[str, str]) -> None:
        self.by_hand = sys.stdin.isatty()
        self.refused = False
        self._chat, self._variables = chat, variables
        self._at_prompt = False
        self._shown: dict[int, list[str]] = {}
        self._watching: asyncio.Task[None] | None = None
        self._typed: Callable[[], str] = str
        if sys.platform != "win32":  # there the console edits the line itself
            with suppress(ImportError):
                import readline

                self._typed = readline.get_line_buffer

    async def start(self, *, greet: bool) -> None:
        """Begins to print what the agent says."""
        note(f"Talking to {self._chat.agent}. It acts on what you say. /help lists the commands.")
        self._watching = asyncio.create_task(self._watch())
        if greet:
            await self._chat.greet(self._variables)
            self._variables = {}
            self._show()

    def read(self) -> str | None:
        """The next line, or None at the end."""
        self._at_prompt = self.by_hand
        try:
            line = input(_PROMPT if self.by_hand else "").removeprefix("\ufeff").strip()
        except EOFError:
            return None
        finally:
            self._at_prompt = False
        if line and not self.by_hand:
            say(spoken("You", line))
        return None if line in ("/quit", "/exit") else line

    async def do(self, line: str) -> None:
        """Carries out one typed line. If that fails, it prints why, and the chat goes on."""
        try:
            if line.startswith("/") and not line.startswith("//"):
                command, _, rest = line.partition(" ")
                await self._command(command, rest.strip())
            elif line:
                await self._send(ask=line.removeprefix("/"))
        except TurnproofError as error:
            self.refused = True
            complain(str(error))

    async def finish(self) -> None:
        """Waits for late replies before the chat ends, as piped input does not wait as a person would."""
        if not self.by_hand:
            await self._chat.settle()
        self._show()

    async def close(self) -> None:
        """Ends the chat."""
        if self._watching:
            self._watching.cancel()
        await self._chat.close()

    async def _command(self, command: str, rest: str) -> None:
        usage = {line.split()[0]: line for line in reversed(HELP.splitlines())}
        if command == "/help":
            say(dim(HELP))
        elif command not in usage:
            raise TurnproofError(f'There is no command "{command}". {suggest(command, usage)}')
        elif not rest:
            raise TurnproofError(f"Write it as: {' '.join(usage[command].split('  ')[0].split())}")
        elif command == "/press":
            button, brace, data = rest.partition(" {")
            title, which = self._title_and_which(button)
            await self._send(press=title, which=which, submit=_json(brace + data))
        elif command == "/submit":
            await self._send(submit=_json(rest))
        elif command == "/event":
            name, _, value = rest.partition(" ")
            await self._send(event={"name": name, "value": _json(value)})
        else:
            await self._save(command, _new_file(rest))

    def _title_and_which(self, button: str) -> tuple[str, str | None]:
        """Splits "Approve #2". A title may have a # of its own, so the longest that is offered is taken."""
        offered = buttons_by_title([each.reply for each in self._chat.turns()])
        title = button
        while folded(title) not in offered:
            title, mark, _ = title.rpartition(" #")
            if not mark:
                return button, None
        return title, button.removeprefix(title).removeprefix(" #").strip() or None

    async def _send(self, **does: Any) -> None:
        try:
            turn = Turn(**does, variables=self._variables)
        except ValidationError as error:
            raise TurnproofError(f"That cannot be sent: {error.errors()[0]['msg']}.") from None
        await self._chat.send(turn)
        self._variables = {}
        self._show()

    async def _save(self, command: str, path: Path) -> None:
        if self._chat.listening:
            note("Listening for the rest of the replies first.")
            await self._chat.settle()
            self._show()
        if command == "/record":
            write_atomically(path, [self._chat.as_recording()])
            note(f"Wrote {path}. Read it before you share it: names and other words stay as they were said.")
            return
        cases: list[Case] = (
            [self._chat.as_conversation()] if command == "/save" else self._chat.as_questions()
        )
        write_atomically(path, write_set(TestSet(name=path.stem, cases=cases), path.suffix))
        note(f"Wrote {count(len(cases), 'case')} to {path}. Remove any check that you do not want.")

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            self._show()

    def _show(self) -> None:
        turns, lines = self._chat.turns(), []
        for index, each in enumerate(turns):
            reply, shown = each.reply, self._shown.setdefault(index, [])
            names = _button_names(reply)
            due = [spoken("Agent", _words(message, names)) for message in (*reply.greeting, *reply.messages)]
            if not each.under_way:
                due += reply_lines(reply.model_copy(update={"messages": []}))
                due += [spoken("Error", reply.fault.message)] if reply.fault else []
            new = list((Counter(due) - Counter(shown)).elements())
            if new and index < len(turns) - 1:
                lines.append(dim(f"{'':10}Late, in answer to {quote(each.turn.said, 60)}:"))
            lines += new
            shown += new
        if lines and self._at_prompt:
            typer.echo("\n".join(["\r\x1b[K" + lines[0], *lines[1:], _PROMPT + self._typed()]), nl=False)
        elif lines:
            say(*lines)


def _button_names(reply: Reply) -> dict[int, str]:
    """What to type for the buttons that share a title, by the id() of their source."""
    names = {}
    for namesakes in buttons_by_title([reply]).values():
        for button, which in zip(namesakes, which_of(namesakes), strict=True):
            if which:
                names[id(button.source)] = f"{button.title} #{which}"
    return names


def _words(message: Message, names: dict[int, str]) -> str:
    buttons = buttons_of(message)
    titles = {button.title for button in buttons}
    seen = [
        line
        for line in Reading([Message(attachments=message.attachments)]).written.split("\n\n")
        if line not in titles
    ]
    card = "\n".join(f"| {line}" for line in seen if line) or "| (an attachment)" * bool(message.attachments)
    choices = " ".join(f"[{names.get(id(button.source), button.title)}]" for button in buttons)
    return "\n".join(filter(None, (readable(message.text), card, choices)))


def _json(text: str) -> Any:
    try:
        return json.loads(text) if text.strip() else None
    except ValueError, RecursionError:
        raise TurnproofError(f'{quote(text.strip(), 60)} is not JSON, such as {{"size": "large"}}.') from None


def _new_file(name: str) -> Path:
    path = Path(name.strip('"')).expanduser()
    if path.exists():
        raise TurnproofError(f"{path} exists, and would be lost. Name a new file.")
    return path
