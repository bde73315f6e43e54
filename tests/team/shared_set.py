"""Two makers who work on one test set through the REST API."""

import csv
import io
import json

import openpyxl
import yaml

from tests.team.people import acting, bearer, person
from turnproof.workspace.authoring import editing
from turnproof.workspace.sets import read_set
from turnproof.workspace.setup.setups import add_setup

FORMATS = ("xlsx", "csv", "yaml", "json")


class Maker:
    def __init__(self, team, login, set_id):
        self.account = account = person(team.workspace, login, administrator=True)
        self.team, self.set_id, self.headers = team, set_id, bearer(team.workspace, account)
        self.workspace = acting(team.workspace, account)

    def ask(self, method, path, **more):
        return self.team.api.request(method, path, headers=self.headers, **more)

    @property
    def version(self):
        return editing.get_set(self.workspace, self.set_id).number

    def content(self, version=None):
        return read_set(self.workspace, editing.get_set(self.workspace, self.set_id, version))

    def answers(self):
        return {case.turns[0].said: case.turns[0].expected for case in self.content().cases}

    def edit(self, case_id, based_on=None, **turn_fields):
        """Saves a case as the editor does: all of it, as it stood in the version that was opened."""
        based_on = based_on or self.version
        [case] = [
            each.model_dump(exclude_defaults=True)
            for each in self.content(based_on).cases
            if each.id == case_id
        ]
        case["turns"][0] |= turn_fields
        return self.ask(
            "PUT", f"/sets/{self.set_id}/cases/{case_id}", json={"based_on": based_on, "case": case}
        )

    def add(self, case):
        added = self.ask(
            "POST", f"/sets/{self.set_id}/cases", json={"based_on": self.version, "cases": [case]}
        )
        assert added.status_code == 201, added.text

    def delete(self, case_id, based_on=None):
        return self.ask(
            "DELETE", f"/sets/{self.set_id}/cases/{case_id}", params={"based_on": based_on or self.version}
        )

    def export(self, format):
        data = self.ask("GET", f"/sets/{self.set_id}/export", params={"format": format}).content
        return (TableFile if format in ("xlsx", "csv") else DocumentFile)(format, data)

    def upload(self, name, data, /, **form):
        return self.ask("POST", "/imports", files={"file": (name, data)}, data={"update": True} | form)

    def update(self, file, **form):
        return self.upload(f"Set.{file.format}", file.saved(), **form)


def two_makers(team, cases, **settings):
    """Ann, who made the set, and Bob."""
    add_setup(team.workspace, "agents", "bot", {"kind": "demo"})
    ann = Maker(team, "ann", None)
    ann.set_id = editing.create_set(ann.workspace, "bot", {"name": "Set", **settings}, cases).id
    return ann, Maker(team, "bob", ann.set_id)


class TableFile:
    """An exported workbook or CSV, open for editing."""

    def __init__(self, format, data):
        self.format = format
        if format == "csv":
            self.rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))
        else:
            self.rows = [list(row) for row in openpyxl.load_workbook(io.BytesIO(data)).active.values]
        self.header = next(row for row in self.rows if row[0] == "Case")

    def _row(self, ask):
        return next(row for row in self.rows if row[2:3] == [ask])

    def change(self, ask, field, value):
        self._row(ask)[self.header.index({"expected": "Expected response", "source": "Source"}[field])] = (
            value
        )

    def add(self, ask):
        self.rows.append([None, None, ask, *[None] * (len(self.header) - 3)])

    def remove(self, ask):
        self.rows.remove(self._row(ask))

    def forget_version(self):
        self.rows = self.rows[self.rows.index(self.header) :]

    def saved(self, sheets=("Cases",)):
        if self.format == "csv":
            text = io.StringIO()
            csv.writer(text).writerows(self.rows)
            return text.getvalue().encode()
        book, data = openpyxl.Workbook(write_only=True), io.BytesIO()
        for title in sheets:
            sheet = book.create_sheet(title)
            for row in self.rows if title == "Cases" else [["Question"], ["An idea"]]:
                sheet.append(row)
        book.save(data)
        return data.getvalue()


class DocumentFile:
    """An exported YAML or JSON file, open for editing."""

    def __init__(self, format, data):
        self.format, self.data = format, yaml.safe_load(data)

    def _case(self, ask):
        return next(case for case in self.data["cases"] if case.get("ask") == ask)

    def change(self, ask, field, value):
        self._case(ask)[field] = value

    def add(self, ask):
        self.data["cases"].append({"ask": ask})

    def remove(self, ask):
        self.data["cases"].remove(self._case(ask))

    def forget_version(self):
        del self.data["exported_from"]

    def saved(self):
        return (json.dumps if self.format == "json" else yaml.safe_dump)(self.data).encode()
