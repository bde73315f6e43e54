"""Two people edit, export, import and review one set in random order, and nobody's change is lost.

Beside the server, the test keeps a plain record of what the set and the reviews should be. A person's change
enters it when the server accepts it. Where it overwrites what they had not seen, the server must have asked.
"""

import json
from copy import deepcopy
from itertools import count
from random import Random

import pytest

from tests.kept_runs import answered, kept_run
from tests.team.people import session
from tests.team.shared_set import FORMATS, two_makers
from turnproof.workspace.results.runs import read_results

FIELDS = {"expected response": "expected", "source": "source"}


def cases_of(content):
    return {
        each.turns[0].ask: {"expected": each.turns[0].expected, "source": each.source}
        for each in content.cases
    }


class Teamwork:
    def __init__(self, team, seed):
        self.team, self.random, self.words = team, Random(seed), (f"w{n}" for n in count())
        self.people = two_makers(team, [{"ask": ask} for ask in "abcd"], description="Kept")
        self.cases = cases_of(self.people[0].content())
        self.pages = dict.fromkeys(self.people, 1)
        self.files = {}
        self.clashes = 0
        self.run = kept_run(team.workspace, [answered(ask) for ask in "ab"], name="Ran")
        team.workspace.store.runs.update(self.run.id, shared=True)
        self.reviews = [{}, {}]
        self.seen_reviews = {person: [{}, {}] for person in self.people}

    def reload(self, person):
        self.pages[person] = person.version
        self.seen_reviews[person] = deepcopy(self.reviews)

    def _on_page(self, person):
        content = person.content(self.pages[person])
        case = self.random.choice(content.cases)
        return case.id, case.turns[0].ask, cases_of(content)[case.turns[0].ask]

    def edit(self, person):
        case_id, ask, seen = self._on_page(person)
        word = next(self.words)
        is_clash = ask not in self.cases or self.cases[ask]["expected"] != seen["expected"]
        assert person.edit(case_id, self.pages[person], expected=word).status_code == (
            409 if is_clash else 200
        )
        if not is_clash:
            self.cases[ask]["expected"] = word
        self.pages[person] = person.version

    def add(self, person):
        ask = next(self.words)
        person.add({"ask": ask})
        self.cases[ask] = {"expected": None, "source": None}

    def delete(self, person):
        case_id, ask, seen = self._on_page(person)
        if len(self.cases) > 3:
            is_clash = self.cases.get(ask) != seen
            assert person.delete(case_id, self.pages[person]).status_code == (409 if is_clash else 200)
            if not is_clash:
                del self.cases[ask]

    def export_or_import(self, person):
        if person in self.files:
            file, before, edited, has_version = self.files.pop(person)
            self._import(person, file, before, edited, has_version)
            if has_version and self.random.random() < 0.7:  # they go on in the same file
                self.files[person] = file, edited, self._edit_file(file, edited), has_version
            return
        file = person.export(self.random.choice(FORMATS))
        edited, has_version = self._edit_file(file, self.cases), self.random.random() < 0.6
        if not has_version:
            file.forget_version()
        self.files[person] = file, deepcopy(self.cases), edited, has_version

    def _edit_file(self, file, cases):
        edited = deepcopy(cases)
        for ask in self.random.sample(sorted(edited), 2):
            field, word = self.random.choice(list(FIELDS.values())), next(self.words)
            file.change(ask, field, word)
            edited[ask][field] = word
        file.add(ask := next(self.words))
        edited[ask] = {"expected": None, "source": None}
        file.remove(ask := self.random.choice(sorted(cases)))
        del edited[ask]
        return edited

    def _import(self, person, file, exported, edited, has_version):
        """The person keeps their own changes and nothing else. In a true clash they toss a coin."""
        choices, true_clashes = {}, set()
        for place, seen, wanted, stored in self._own_changes(exported, edited):
            if stored not in (seen, wanted):
                true_clashes.add(place)
            choices[place] = self.random.choice(["file", "stored"]) if place in true_clashes else "file"
        [preview] = person.update(file, target=person.set_id, preview=True).json()["updates"]
        asked = {(each["case"], FIELDS.get(each["field"])): each["key"] for each in preview["clashes"]}
        assert set(asked) == true_clashes if has_version else set(asked) >= true_clashes
        self.clashes += len(true_clashes)
        if asked:
            assert person.update(file, target=person.set_id).status_code == 409
        answers = {key: choices.get(place, "stored") for place, key in asked.items()}
        assert person.update(file, target=person.set_id, choices=json.dumps(answers)).status_code == 201
        for (ask, field), choice in choices.items():
            if choice == "stored":
                continue
            if field:
                self.cases[ask][field] = edited[ask][field]
            elif ask in edited:
                self.cases[ask] = dict(edited[ask])
            else:
                self.cases.pop(ask, None)

    def _own_changes(self, exported, edited):
        """Each place that was edited in a file, with its value at the export, in the file, and now."""
        for ask in sorted({*exported, *edited}):
            sides = [side.get(ask) for side in (exported, edited, self.cases)]
            if None not in sides:
                for field in FIELDS.values():
                    if exported[ask][field] != edited[ask][field]:
                        yield (ask, field), *(side[field] for side in sides)
            elif sides[0] != sides[1]:
                yield (ask, None), *sides

    def review(self, person):
        """Presses a button on a case's page, which sends the comment box as that page has it."""
        position = self.random.randrange(2)
        review, seen = self.reviews[position], self.seen_reviews[person][position].get("comment", "")
        verdict = self.random.choice([None, "passed", "failed"])
        comment = seen if verdict else next(self.words)
        form = {"comment": comment, "comment_based_on": seen} | ({"verdict": verdict} if verdict else {})
        address = f"/runs/{self.run.id}/cases/{position + 1}/grades/1"
        answer = self.team.client.post(
            address, data=form, headers=session(self.team.workspace, person.account)
        )
        is_clash = not verdict and review.get("comment", "") != seen
        assert answer.status_code == (409 if is_clash else 303)
        if not is_clash:
            review |= {"verdict": verdict} if verdict else {"comment": comment}
        self.seen_reviews[person][position] = dict(review)

    def check(self):
        content = self.people[0].content()
        assert (cases_of(content), len(content.cases)) == (self.cases, len(self.cases))
        assert content.description == "Kept"
        for result in read_results(self.team.workspace, self.run, [0, 1]):
            review = result.grades[0].review
            parts = {name: value for name, (value, _) in review.parts().items()} if review else {}
            assert parts == self.reviews[result.position]


@pytest.mark.parametrize("seed", range(3))
def test_no_change_is_lost(team, seed):
    work = Teamwork(team, seed)
    steps = [work.reload, work.edit, work.edit, work.add, work.delete, work.review] + [
        work.export_or_import
    ] * 3
    for _ in range(80):
        work.random.choice(steps)(work.random.choice(work.people))
        work.check()
    assert work.clashes > 0, "This seed tests too little."
