"""Prolific's API, as its OpenAPI file and help pages describe it.

Each repeat of the pay call pays everyone again. A study that fills awaits review, and pauses itself if a place is then
given back. Its funds stay reserved until it is stopped, after which only more places bring it back.
"""

import re
from decimal import Decimal
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from tests.studyapp.recruitment.fake_service import FakeService, Refusal

TOKEN = "dummy-prolific-token"
ROUTES = {
    "GET users/me/": "me",
    "POST study-cost-calculator/": "calculate",
    "GET studies/": "studies",
    "POST studies/": "create",
    "GET studies/(\\w+)/": "study",
    "PATCH studies/(\\w+)/": "extend",
    "DELETE studies/(\\w+)/": "delete",
    "POST studies/(\\w+)/transition/": "transition",
    "GET submissions/": "list",
    "POST submissions/bonus-payments/": "prepare",
    "GET submissions/(\\w+)/": "submission",
    "POST submissions/(\\w+)/transition/": "review",
    "POST submissions/(\\w+)/request-return/": "request_return",
    "POST bulk-bonus-payments/(\\w+)/pay/": "pay",
}
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "START"): "ACTIVE",
    ("PAUSED", "STOP"): "COMPLETED",
}
OVER = ("AWAITING REVIEW", "COMPLETED")
HANDED_IN = ("AWAITING REVIEW", "APPROVED")


def refusal(status, detail):
    return Refusal(status, {"error": {"status": status, "error_code": 140000, "title": "Error", "detail": detail}})


class FakeProlific(FakeService):
    THROTTLED = 429, refusal(429, "Request was throttled.").body

    def __init__(self):
        super().__init__()
        self.studies, self.submissions, self.batches, self.ids = {}, {}, {}, count(1)
        self.balance, self.currency, self.fee, self.hundredths = 10**7, "USD", Decimal(1) / 3, 100
        self.shows_bonuses, self.closed_accounts, self.study_currency = True, set(), None
        self.stopped, self.return_requests = set(), []
        # What the OpenAPI file does not promise.
        self.gives_links, self.gives_cost, self.largest_page = True, True, 1000

    def route(self, request, body):
        address = urlsplit(request.path)
        asked = f"{request.command} {address.path.removeprefix('/api/v1/')}"
        name, ids = next(
            (name, found.groups()) for path, name in ROUTES.items() if (found := re.fullmatch(path, asked))
        )

        def act():
            if (header := request.headers["Authorization"]) != f"Token {TOKEN}":
                raise refusal(401, {"authorization": [f"{header} is not valid."]})
            return getattr(self, f"_{name}")(*ids, **body, **dict(parse_qsl(address.query)))

        return name, act

    # What participants do.

    def accept(self, person):
        """The query that the participant's browser is sent with."""
        study, session = list(self.studies)[-1], self._new_id()
        work = {"id": session, "participant_id": person, "study_id": study, "status": "ACTIVE"}
        self.submissions[session] = work | {"bonus_payments": [], "return_requested": None}
        return {"PROLIFIC_PID": person, "STUDY_ID": study, "SESSION_ID": session}

    def submit(self, arrival, status="AWAITING REVIEW", code=None):
        """A code that asks for a return hands the work in all the same."""
        work, study = self.submissions[arrival["SESSION_ID"]], self.studies[arrival["STUDY_ID"]]
        work["status"] = status
        actions = [entry["actions"][0] for entry in study["completion_codes"] if entry["code"] == code]
        if actions and actions[0]["action"] == "REQUEST_RETURN":
            self._request_return(work["id"], [actions[0]["return_reason"]])
        self._follow_submissions(study)

    @property
    def on_offer(self):
        return sum(self._vacant(study) for study in self.studies.values() if study["status"] == "ACTIVE")

    @property
    def reserved(self):
        """Unused places whose funds the researcher cannot spend."""
        return sum(self._vacant(study) for study in self.studies.values() if study["status"] in ("ACTIVE", "PAUSED"))

    # What researchers do on Prolific's site.

    def press(self, action):
        self._transition(list(self.studies)[-1], action)

    def pay_bonus_by_hand(self, arrival, amount):
        self._pay(self._prepare(arrival["STUDY_ID"], f"{arrival['PROLIFIC_PID']},{amount}")["id"])

    # The operations.

    def _me(self):
        return {"id": "researcher", "currency_code": self.currency}

    def _calculate(self, reward, total_available_places):
        return {"total_cost": round(reward * total_available_places * (1 + self.fee))}

    def _studies(self, **_):
        """No paging is documented for this list."""
        return self._page(list(self.studies.values()), ["id", "internal_name", "status"], page=1, page_size=None)

    def _create(self, **study):
        assert type(study["reward"]) is type(study["estimated_completion_time"]) is int
        assert study["prolific_id_option"] == "url_parameters"
        assert study["name"]
        assert study["description"]
        assert len({entry["code"] for entry in study["completion_codes"]}) == len(study["completion_codes"])
        study |= {"id": self._new_id(), "status": "UNPUBLISHED", "presentment_currency_code": self.study_currency}
        if self.gives_cost:
            study |= self._calculate(study["reward"], study["total_available_places"])
        self.studies[study["id"]] = study
        return study

    def _study(self, study_id):
        return _found(self.studies, study_id)

    def _extend(self, study_id, total_available_places):
        study = self.studies[study_id]
        assert total_available_places > study["total_available_places"]
        reserved = self._reserved_for(study)
        raised = study | {"total_available_places": total_available_places}
        if study["status"] in OVER:
            raised["status"] = "ACTIVE"
        self._charge(self._reserved_for(raised) - reserved)
        self.stopped.discard(study_id)
        study.update(raised)
        return study

    def _delete(self, study_id):
        assert self.studies.pop(study_id)["status"] == "UNPUBLISHED"

    def _transition(self, study_id, action):
        study = self.studies[study_id]
        if not (status := TRANSITIONS.get((study["status"], action))):
            raise refusal(400, f"A study that is {study['status']} cannot be given {action}.")
        self._charge(self._reserved_for(study | {"status": status}) - self._reserved_for(study))
        study["status"] = status
        if action == "STOP":
            assert not self._count(study, ["ACTIVE"]), "nothing promises that those under way can finish"
            self.stopped.add(study_id)
        self._follow_submissions(study)
        return study

    def _list(self, study, **paging):
        rows = [work for work in self.submissions.values() if work["study_id"] == study]
        return self._page(rows, ["id", "participant_id", "status", "return_requested"], **paging)  # and no bonuses

    def _request_return(self, session, request_return_reasons):
        assert isinstance(request_return_reasons, list)
        work = _found(self.submissions, session)
        work["return_requested"] = "2026-01-01T00:00:00Z"
        self.return_requests.append((work["participant_id"], *request_return_reasons))
        return {"id": session, "status": work["status"], "return_requested": work["return_requested"]}

    def _submission(self, session):
        work = _found(self.submissions, session)
        ids = {"id": session, "participant": work["participant_id"], "study_id": work["study_id"]}
        return ids | {
            "status": work["status"],
            "bonus_payments": work["bonus_payments"] if self.shows_bonuses else None,
        }

    def _review(self, session, action, message="", rejection_category=""):
        work = self.submissions[session]
        if work["status"] in ("APPROVED", "REJECTED"):  # a verdict is final, and a repeat is ignored
            return self._submission(session)
        if work["status"] not in ("AWAITING REVIEW", "TIMED-OUT"):
            raise refusal(400, "It is not awaiting review.")
        if action == "APPROVE":
            self.paid.append((work["participant_id"], "base", f"{self.studies[work['study_id']]['reward'] / 100:.2f}"))
        else:
            assert rejection_category == "OTHER"
            assert len(message) >= 100
        work["status"] = {"APPROVE": "APPROVED", "REJECT": "REJECTED"}[action]
        self._follow_submissions(self.studies[work["study_id"]])
        return self._submission(session)

    def _prepare(self, study_id, csv_bonuses):
        lines = [line.split(",") for line in csv_bonuses.split("\n")]
        if unknown := self.closed_accounts & {person for person, _ in lines}:
            raise refusal(400, f"These cannot be paid: {sorted(unknown)}")
        amount = int(sum(Decimal(amount) for _, amount in lines) * self.hundredths)
        fees = round(amount * self.fee)
        quote = {"id": self._new_id(), "amount": amount, "fees": fees, "vat": 0, "total_amount": amount + fees}
        self.batches[quote["id"]] = study_id, lines, quote
        return quote

    def _pay(self, batch):
        study_id, lines, quote = self.batches[batch]
        self._charge(quote["total_amount"])
        theirs = {work["participant_id"]: work for work in self.submissions.values() if work["study_id"] == study_id}
        for person, amount in lines:
            theirs[person]["bonus_payments"].append(int(Decimal(amount) * 100))
            self.paid.append((person, "bonus", amount))
        return "The request to pay has been made successfully."

    def _charge(self, hundredths):
        if hundredths > self.balance:
            raise refusal(400, ["There are insufficient funds."])
        self.balance -= hundredths

    def _new_id(self):
        return f"{next(self.ids):024x}"

    def _count(self, study, statuses):
        return sum(work["study_id"] == study["id"] and work["status"] in statuses for work in self.submissions.values())

    def _vacant(self, study):
        return max(0, study["total_available_places"] - self._count(study, HANDED_IN))

    def _reserved_for(self, study):
        running = study["status"] in ("ACTIVE", "PAUSED")
        return self._calculate(study["reward"], self._vacant(study))["total_cost"] if running else 0

    def _follow_submissions(self, study):
        if study["id"] in self.stopped or not self._vacant(study):
            study["status"] = "AWAITING REVIEW" if self._count(study, ["AWAITING REVIEW"]) else "COMPLETED"
        elif study["status"] in OVER:
            study["status"] = "PAUSED"

    def _page(self, rows, fields, page, page_size):
        size = min(int(page_size), self.largest_page) if page_size else len(rows)
        first, last = (int(page) - 1) * size, int(page) * size
        if first and first >= len(rows):
            raise refusal(404, "Invalid page.")
        reply = {"results": [{name: row[name] for name in fields} for row in rows[first:last]]}
        if self.gives_links:
            reply["_links"] = {"next": {"href": "more" if last < len(rows) else None}}
        return reply


def _found(rows, key):
    if key not in rows:
        raise refusal(404, "Not found.")
    return rows[key]
