"""Deciding what a simulated user does about one reply.

In order: fill in the card; settle a read-back; give the facts that are asked for; follow the goal. Rules come
first, as they are quick and the same in every run. The judge, or else the small embedding model, is asked
only about a question that they cannot place. Where nothing tells what to say, the user stops rather than
guess.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from turnproof.agents.buttons import Button
from turnproof.judges.judges import Judges
from turnproof.model.conversation import Reply
from turnproof.model.simulation import Simulation, SimulationStop, StopCause
from turnproof.workspace.running.simulation import requests
from turnproof.workspace.running.simulation.cards import ActionFields, FormField, Offer, fields_sent_by
from turnproof.workspace.running.simulation.facts import Fact, asked_for, could_answer, facts_from, spaced
from turnproof.workspace.running.simulation.judged import Exchanges, JudgedUser, fact_asked_for
from turnproof.workspace.running.simulation.read_backs import disputed, is_read_back, may_be_reworded
from turnproof.workspace.running.simulation.repeats import FactQuestion, RepeatedQuestions

_LEAST_SIMILARITY = 45
_LEAST_LEAD = 15
"""How close a question must be to a fact's name, of 100, and how much closer than to any other's."""
_GO_ON = "OK"


@dataclass(slots=True)
class UserMove:
    """What the user does, and the facts that this gives."""

    action: ActionFields
    facts: Sequence[Fact] = ()
    guessed: Sequence[Fact] = ()
    """Those of them that may not be what the agent wanted."""


def lost(detail: str = "") -> SimulationStop:
    """The user cannot tell what to say."""
    return SimulationStop(cause=StopCause.LOST, detail=detail)


class Answerer:
    """The user of one simulated turn. It remembers what it has said."""

    def __init__(self, simulation: Simulation, judges: Judges) -> None:
        self._simulation, self._judges = simulation, judges
        self._judged = JudgedUser(judges, simulation)
        self._facts = facts_from(simulation.facts)
        self._given: Counter[Fact] = Counter()
        self._given_surely: set[Fact] = set()
        self._last: UserMove | None = None
        self._only_greeted = False
        self._disputed: list[Fact] = []
        """What was wrong in the latest read-back."""
        self.repeats = RepeatedQuestions()

    def note_sent(self, answer: UserMove) -> None:
        """Remembers an answer that is being sent."""
        self._last = answer
        self._given.update(answer.facts)
        self._given_surely.update(set(answer.facts).difference(answer.guessed))

    def out_of_turns(self) -> SimulationStop:
        """The stop at `max_turns`. If the agent keeps asking after a guess, the guess may be wrong."""
        if doubt := self._doubtful_dispute():
            return doubt
        repeated = [fact for fact, times in self._given.most_common() if times > 1]
        if doubtful := [fact for fact in repeated if fact not in self._given_surely]:
            return lost(f'It kept giving "{doubtful[0].name}", but that may not be what the agent wants.')
        detail = f'"{repeated[0].name}" was given {self._given[repeated[0]]} times.' if repeated else ""
        return SimulationStop(cause=StopCause.OUT_OF_TURNS, detail=detail)

    def _concluded(self, text: str) -> SimulationStop:
        """The stop when the agent asks no more. If it gives up just after a guess, the guess may be why."""
        if self._last and self._last.guessed and requests.gives_up(text):
            return lost(f'It gave "{self._last.guessed[0].name}", but that may not be what the agent wanted.')
        return self._doubtful_dispute() or SimulationStop(cause=StopCause.NOTHING_ASKED)

    def _doubtful_dispute(self) -> SimulationStop | None:
        if self._disputed and all(map(may_be_reworded, self._disputed)):
            return lost(f'It disputed "{self._disputed[0].name}", which the agent may only have reworded.')
        return None

    def is_asked_for_a_fact(self, reply: Reply) -> bool:
        """Whether the reply plainly asks for one, in words or on a card."""
        fields = [each for button in Offer.of(reply).submitting() for each in fields_sent_by(button)]
        is_on_card = any(self._fact_for(each, ()) for each in fields)
        return is_on_card or bool(asked_for(requests.requests_in(reply.reading.shown), self._facts))

    async def opening(self) -> UserMove | SimulationStop:
        """The first message of a conversation: what the goal calls for, or else a greeting."""
        if not self._simulation.goal:
            self._only_greeted = True
            return await self._say("Hello")
        message = await self._judged.next_message([])
        return UserMove({"ask": message}) if message else lost("The judge could not write a first message.")

    async def answer(
        self, reply: Reply, exchanges: Exchanges, *, may_insist: bool
    ) -> UserMove | SimulationStop:
        """What to do about the last reply. Without `may_insist`, the goal is pursued only when asked."""
        text, offer = reply.reading.shown, Offer.of(reply)
        asked = requests.requests_in(text)
        if submitting := offer.submitting():
            filled = await self._fill_in(text, offer, submitting, asked, exchanges)
            if filled is not None:
                return filled
        if self._asks_to_confirm(text, asked, offer):
            return await self._settle_read_back(text, offer, exchanges)
        if self._disputed and any(map(requests.asks_what_is_wrong, asked)):
            return await self._name_what_is_wrong(offer)
        if given := await self._give_facts(text, asked, offer):
            return given
        if self._simulation.goal and (asked or may_insist) and (step := await self._pursue(offer, exchanges)):
            return step
        if self._only_greeted and not self._given:
            return lost("It has no goal, and no turn before it says what the user wants.")
        if asked:
            return lost()
        if requests.concludes(text):
            return self._concluded(text)
        # It may be a remark that awaits a word, or a request in a form that we do not know.
        has_tried = self._last is not None and self._last.action == {"ask": _GO_ON}
        return lost() if has_tried or offer.buttons else UserMove({"ask": _GO_ON})

    async def _say(self, message: str, facts: Sequence[Fact] = (), guessed: Sequence[Fact] = ()) -> UserMove:
        return UserMove({"ask": await self._judged.in_style(message, facts)}, facts, guessed)

    async def _give_facts(self, text: str, asked: Sequence[str], offer: Offer) -> UserMove | None:
        facts, is_sure = asked_for(asked, self._facts), True
        if not (facts or asked or requests.concludes(text)):  # such as "Vertretung eingeben."
            last = requests.sentences_of(text)[-1:]
            unsaid = [
                fact for fact in self._facts if fact not in self._given and not is_read_back(fact, text)
            ]
            facts = [fact for fact in unsaid if any(map(fact.is_named_in, last))]
        if not facts and (asked or not requests.concludes(text)):
            offered = [fact for fact in self._facts if fact.is_distinctive and offer.giving(fact)]
            facts = offered if len(offered) == 1 else []
        if not facts and asked:
            facts, is_sure = await self._by_model(" ".join(asked), self._facts)
        if not facts:
            return None
        guessed = () if is_sure else facts
        if asked and len(facts) == 1:  # of several in one message, an agent may fairly take one at a time
            question = next((each for each in asked if asked_for([each], facts)), asked[-1])
            self.repeats.note(text, [FactQuestion(question, facts[0])])
        for fact in facts:
            if button := offer.giving(fact):
                return UserMove(offer.press(button), [fact], guessed)
        if len(facts) == 1:
            return await self._say(facts[0].value, facts, guessed)
        return await self._say(", ".join(f"{fact.name}: {fact.value}" for fact in facts), facts, guessed)

    async def _by_model(self, question: str, facts: Sequence[Fact]) -> tuple[list[Fact], bool]:
        """The fact that a model takes the question to ask for, if any, and whether that is sure."""
        if not facts or (self._simulation.goal and requests.is_yes_or_no(question)):
            return [], True
        if self._judges.has_judge:
            chosen, is_sure = await fact_asked_for(self._judges, question, facts)
            return [chosen] if chosen and is_sure else [], True
        candidates = [fact for fact in facts if could_answer(fact, question)]
        if not candidates or requests.is_yes_or_no(question) or await self._judges.local.load("similarity"):
            return [], True
        scores = {}
        for fact in facts:
            scores[fact] = (await self._judges.local.similarity(spaced(fact.name), question)).score or 0
        best, *others = sorted(facts, key=scores.__getitem__, reverse=True)
        lead = scores[best] - (scores[others[0]] if others else 0)
        is_clear = best in candidates and scores[best] >= _LEAST_SIMILARITY and lead >= _LEAST_LEAD
        return [best] if is_clear else [], False

    def _asks_to_confirm(self, text: str, asked: Sequence[str], offer: Offer) -> bool:
        reads_back = any(is_read_back(fact, text) for fact in self._facts) or disputed(text, self._facts)
        if not asked:  # a summary on a card, with a button to confirm it
            return bool(reads_back and offer.agreeing())
        others = [each for each in asked if not requests.is_confirmation(each)]
        if any(not requests.is_yes_or_no(each) and asked_for([each], self._facts) for each in others):
            return False
        if len(others) < len(asked):
            # "Please confirm the first day" asks for it.
            return bool(reads_back or not asked_for(asked, self._facts))
        last = asked[-1]
        is_summary = sum(is_read_back(fact, last) for fact in self._facts) + len(disputed(last, self._facts))
        return (
            not requests.has_question_word(last)
            and " or " not in last
            and is_summary >= min(2, len(self._facts) or 2)
        )

    async def _settle_read_back(
        self, text: str, offer: Offer, exchanges: Exchanges
    ) -> UserMove | SimulationStop:
        self._disputed = disputed(text, self._facts)
        if self._disputed:
            self.repeats.start_over()
            if button := offer.disagreeing():
                return UserMove(offer.press(button))
            return await self._say(f"No, {_stated(self._disputed)}", self._disputed)
        if self._simulation.goal and await self._judged.option(exchanges, ["Agree", "Disagree"]) == 1:
            self.repeats.start_over()
            if button := offer.disagreeing():
                return UserMove(offer.press(button))
            return await self._pursue(offer, exchanges) or await self._say("No")
        if button := offer.agreeing():
            return UserMove(offer.press(button))
        return await self._say("Yes")

    async def _name_what_is_wrong(self, offer: Offer) -> UserMove:
        for button in offer.buttons:
            if asked_for([button.title], self._facts) == self._disputed[:1]:
                return UserMove(offer.press(button))
        return await self._say(_stated(self._disputed).replace("the", "The", 1), self._disputed)

    async def _pursue(self, offer: Offer, exchanges: Exchanges) -> UserMove | None:
        self.repeats.start_over()
        buttons = [button for button in offer.buttons if not button.inputs]
        if buttons and (index := await self._judged.option(exchanges, _titles(buttons))) is not None:
            return UserMove(offer.press(buttons[index]))
        message = await self._judged.next_message(exchanges)
        return UserMove({"ask": message}) if message else None

    async def _fill_in(
        self, text: str, offer: Offer, buttons: Sequence[Button], asked: Sequence[str], exchanges: Exchanges
    ) -> UserMove | SimulationStop | None:
        """Submits the card. None if it wants nothing that the user has, as a box for feedback does not."""
        index: int | None = 0
        if any(button != buttons[0] for button in buttons):
            index = await self._judged.option(exchanges, _titles(buttons)) if self._simulation.goal else None
        if index is None:
            return lost("It could not tell which button sends the card.")
        fields = list(fields_sent_by(buttons[index]))
        filled_in: dict[str, str] = {}
        given: list[Fact] = []
        guessed: list[Fact] = []
        questions: list[FactQuestion] = []
        found = [self._fact_for(each, asked if len(fields) == 1 else ()) for each in fields]
        for each, fact in zip(fields, found, strict=True):
            is_sure = True
            if fact is None:
                unused = [other for other in self._facts if other not in found and other not in given]
                by_model, is_sure = await self._by_model(each.labels()[0], unused)
                fact = next(iter(by_model), None)
            if fact is None:
                filled_in |= await self._chosen_by_goal(each, exchanges)
            elif (value := each.value_for(fact)) is None:
                return lost(f'The card\'s input for "{fact.name}" does not take that value.')
            else:
                filled_in[each.input.id] = value
                given.append(fact)
                if not (is_sure and each.is_faithful(fact)):
                    guessed.append(fact)
                if each.is_faithful(fact) and not each.element.get("value"):  # else it shows what it knows
                    questions.append(FactQuestion(" ".join(each.labels()[:1]), fact))
        if not filled_in and asked_for(asked, self._facts):
            return None
        if any(each.input.is_missing(filled_in) for each in fields):
            return lost("The card requires a value that is not among the facts.")
        if not filled_in:
            return None if offer.agreeing() and any(map(requests.is_confirmation, asked)) else lost()
        self.repeats.note(text, questions)
        return UserMove(offer.press(buttons[index], filled_in), given, guessed)

    def _fact_for(self, form_field: FormField, asked: Sequence[str]) -> Fact | None:
        for label in (*form_field.labels(), *asked):
            # A label is read as "your …", so that "Manager" is not given any person.
            is_sentence = requests.requests_in(label)
            if len(found := asked_for([label if is_sentence else f"Your {label}"], self._facts)) == 1:
                return found[0]
        if form_field.choices():
            found = [fact for fact in self._facts if fact.is_distinctive and form_field.value_for(fact)]
            return found[0] if len(found) == 1 else None
        return None

    async def _chosen_by_goal(self, form_field: FormField, exchanges: Exchanges) -> dict[str, str]:
        if not (self._simulation.goal and (choices := form_field.choices())):
            return {}
        titles = [f"{form_field.labels()[0]}: {choice.get('title')}" for choice in choices]
        index = await self._judged.option(exchanges, titles)
        return {} if index is None else {form_field.input.id: str(choices[index].get("value"))}


def _titles(buttons: Sequence[Button]) -> list[str]:
    """Buttons of one title are told apart by what is shown with them."""
    titles = Counter(button.title for button in buttons)
    return [
        button.title if titles[button.title] == 1 else f"{button.title} ({', '.join(button.labels())[:200]})"
        for button in buttons
    ]


def _stated(facts: Sequence[Fact]) -> str:
    return " and ".join(f"the {fact.name} is {fact.value}" for fact in facts)
