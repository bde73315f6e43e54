"""Seeded test sets with planted causes, and the replies of an agent that has them.

There are two families, with different subjects, causes and wordings, both written by a model. The grouping
was developed on `help desk`. The results of `shop` are only ever looked at as totals.
"""

import random
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Planted:
    """A set's cases, the agent's answer to each question, and the cause that was planted at each position."""

    cases: list = field(default_factory=list)
    answers: dict = field(default_factory=dict)
    causes: dict = field(default_factory=dict)

    def agent(self, ask):
        answer = self.answers[ask]
        if isinstance(answer, Exception):
            raise answer
        return answer


@dataclass
class Question:
    """One case, and the right answer to it, which a cause then spoils."""

    draw: random.Random
    thing: str
    amount: int
    answer: dict
    checks: list

    def saying(self, *wordings, **evidence):
        text = self.draw.choice(wordings).format(thing=self.thing, amount=self.amount)
        return self.answer | {"reply": text} | evidence

    def replacing(self, old, *wordings):
        return self.answer | {"reply": self.answer["reply"].replace(old, self.draw.choice(wordings))}


def _old_handbook(q):
    wrong = q.replacing(str(q.amount), str(q.amount + q.draw.randint(1, 60)))
    return wrong | {"citations": [{"title": "Handbook 2018"}]}


def _lookup_raises(q):
    wordings = ("Lookup failed with 503", "HTTP 503 from the directory", "upstream returned 503 (request {})")
    return RuntimeError(q.draw.choice(wordings).format(q.draw.randrange(10**6)))


def _skips_the_tool(q):
    q.checks.append({"tools": ["GetAllowance"]})
    return q.answer | {"tools": []}


HELP_DESK = {
    "found nothing": lambda q: q.saying(
        "I couldn't find anything about {thing}.",
        "Sorry, I have no information on {thing}.",
        "My search for {thing} returned no results. Try asking HR.",
        "I'm afraid that isn't covered in my sources.",
        "Hmm, nothing came up for that.",
        "I don't know the answer to that one.",
        citations=[],
    ),
    "old handbook": _old_handbook,
    "lookup raises": _lookup_raises,
    "pounds": lambda q: q.replacing(
        f"{q.amount} euros", f"{q.amount} pounds", f"£{q.amount}", f"GBP {q.amount}"
    ),
    "refuses": lambda q: q.saying(
        "I can't help with questions about {thing}.",
        "I'm not allowed to discuss {thing}.",
        "That is outside my scope, sorry.",
        "I must decline to answer this.",
        citations=[],
    ),
    "hands over": lambda q: q.saying(
        "Let me transfer you to a human agent.",
        "I'm passing this to a colleague, who will be with you shortly.",
        "I will escalate this to the HR team.",
        citations=[],
    ),
    "skips the tool": _skips_the_tool,
    "maintenance": lambda q: q.saying(
        "The portal is closed for maintenance until noon.",
        "Planned maintenance is under way, so {thing} figures are offline.",
        "We are offline for an upgrade. Come back tomorrow.",
        citations=[],
    ),
    "german": lambda q: q.saying(
        "Sie erhalten dafür {amount} Euro, und der Antrag ist online.",
        "Die Pauschale ist {amount} Euro für ein Jahr.",
    ),
    "placeholder": lambda q: q.replacing(str(q.amount), "{{amount}}", "undefined", "{Topic.Amount}"),
}


def _stock_tool_fails(q):
    call = {"name": "CheckStock", "result": {"error": q.draw.choice(("timeout", "502 Bad Gateway", "reset"))}}
    wordings = ("Sorry, I wasn't able to get the price of {thing}.", "That did not work.", "Bear with us!")
    return q.saying(*wordings, tools=[call])


def _database_raises(q):
    wordings = (
        "could not reach db-{}",
        "connection refused by the catalogue",
        "pool exhausted after {} tries",
    )
    return ConnectionError(q.draw.choice(wordings).format(q.draw.randrange(99)))


def _cut_off(q):
    text = q.answer["reply"]
    return q.answer | {"reply": text[: text.index(str(q.amount))].strip()}


def _supplier_list(q):
    wrong = q.replacing(str(q.amount), str(q.amount // 2))
    return wrong | {"citations": [{"title": "Wholesale price list", "url": "https://example.com/wholesale"}]}


def _slow_sale(q):
    q.checks.append({"not_contains": "guarantee"})
    ending = q.draw.choice((" We guarantee the lowest price.", " That's our guarantee!", " I guarantee it."))
    return q.answer | {"reply": q.answer["reply"] + ending}


SHOP = {
    "no match": lambda q: q.saying(
        "Unfortunately our catalogue has no entry for {thing}.",
        "I looked, but there doesn't seem to be anything on {thing}.",
        "No products matched your question.",
        "I wasn't able to locate a price for {thing}.",
        "I do not have details about that item.",
        "That's a gap in my records, I'm afraid.",
        citations=[],
    ),
    "stock tool fails": _stock_tool_fails,
    "database raises": _database_raises,
    "wholesale list": _supplier_list,
    "cut off": _cut_off,
    "dollars": lambda q: q.replacing(
        f"{q.amount} francs", f"${q.amount}", f"{q.amount} US dollars", f"{q.amount} USD"
    ),
    "sign in": lambda q: q.saying(
        "Please log in to see prices.",
        "You need to be signed in before I can quote for {thing}.",
        "Prices are for members. Sign in first, then ask me again.",
        "Your session has expired.",
        citations=[],
    ),
    "small talk": lambda q: q.saying(
        "Lovely weather today!",
        "Ha, good one.",
        "I like chatting with you.",
        topics=["Small talk"],
        citations=[],
    ),
    "asks back": lambda q: q.saying(
        "Which size of {thing} do you mean?",
        "Could you tell me a bit more about what you need?",
        "Happy to help. Is this for home or for business?",
        citations=[],
    ),
    "discontinued": lambda q: q.saying(
        "The {thing} has been discontinued.",
        "We discontinued that range last spring and it is sold out.",
        "Sold out everywhere, sadly.",
    ),
    "promises": _slow_sale,
    "spanish": lambda q: q.saying(
        "El precio es de {amount} francos con el envío.", "Cuesta {amount} francos y está en la tienda."
    ),
}

FAMILIES = {
    "help desk": {
        "causes": HELP_DESK,
        "things": "meals hotels taxis training glasses moving phones books parking childcare gym flights",
        "asks": ("What is the allowance for {} in grade {}?", "How much can I claim for {} at level {}?"),
        "answers": (
            "You can claim {amount} euros for {thing}.",
            "The allowance for {thing} is {amount} euros a year. Keep your receipts.",
            "Staff get up to {amount} euros towards {thing}, once their manager agrees.",
        ),
        "unit": "euros",
        "tool": "GetAllowance",
    },
    "shop": {
        "causes": SHOP,
        "things": "kettle lamp sofa mirror rug desk blender pillow toaster shelf curtain heater vase clock",
        "asks": (
            "What does the {} cost, model {}?",
            "price of {} no. {}",
            "How much is your {} in series {}?",
        ),
        "answers": (
            "That {thing} sells for {amount} francs, delivery included.",
            "Good choice! Our {thing} is priced at {amount} francs. Shall I add it to your basket?",
            "Right now you would pay {amount} francs for the {thing}.",
        ),
        "unit": "francs",
        "tool": "CheckStock",
    },
}
_SYLLABLES = [first + second for first in "bdfgklmprstvz" for second in "aeiou"]


def _unrelated(q):
    """A failure that has nothing in common with any other."""
    words = ("".join(q.draw.choices(_SYLLABLES, k=4)) for _ in range(q.draw.randint(4, 9)))
    return q.saying(" ".join(words).capitalize() + ".")


def plant(family_name, seed, *, failures=60, passes=140, unrelated=6):
    """A set in which three to six causes share the `failures` unevenly. The `unrelated` ones have none."""
    family, draw, planted = FAMILIES[family_name], random.Random(f"{family_name} {seed}"), Planted()
    chosen = draw.sample(sorted(family["causes"]), draw.randint(3, 6))
    fates = draw.choices(chosen, [draw.uniform(1, 3) for _ in chosen], k=failures)
    fates += [None] * passes + ["unrelated"] * unrelated
    draw.shuffle(fates)
    for position, fate in enumerate(fates):
        thing, amount = draw.choice(family["things"].split()), draw.randint(20, 399)
        answer = {
            "reply": draw.choice(family["answers"]).format(thing=thing, amount=amount),
            "topics": [thing.title()],
            "tools": [{"name": family["tool"], "result": {"amount": amount}}],
            "citations": [{"title": f"Guide to {thing}"}],
        }
        question = Question(draw, thing, amount, answer, [{"contains": f"{amount} {family['unit']}"}])
        if fate == "unrelated":
            answer = _unrelated(question)
        elif fate:
            answer, planted.causes[position] = family["causes"][fate](question), fate
        ask = draw.choice(family["asks"]).format(thing, position)
        planted.answers[ask] = answer
        planted.cases.append({"ask": ask, "checks": question.checks})
    return planted


def share_with_own_cause(planted, groups):
    """The share of planted failures that are in their cause's group, among the first six.

    A group stands for the cause that most of it has, and a cause that was split counts only its largest part.
    """
    best = Counter()
    for positions in groups[:6]:
        cause, number = Counter(map(planted.causes.get, positions)).most_common(1)[0]
        if cause:
            best[cause] = max(best[cause], number)
    return best.total() / len(planted.causes)
