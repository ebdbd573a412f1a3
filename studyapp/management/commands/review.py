from argparse import ArgumentParser
from typing import Any

from ml_core.errors import InputError
from studyapp.management.campaigns import BY, SpendingCommand, named
from studyapp.recruitment.paying.reviewing import submission_approve, submission_reject, submission_request_return


class Command(SpendingCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("submission", metavar="SUBMISSION", help="the platform's id for the assignment or session")
        verdict = parser.add_mutually_exclusive_group(required=True)
        verdict.add_argument("--approve", action="store_true", help="pay the base, even for unfinished work")
        verdict.add_argument("--request-return", metavar="REASON", help="on Prolific: ask them to give it back")
        verdict.add_argument("--reject", metavar="REASON", help="pay nothing; the participant reads the reason")

    def handle(self, *, submission: str, approve: bool, request_return: str | None, **options: Any) -> None:
        campaign = self.campaign(options)
        if not (work := campaign.submissions.filter(assignment=submission).last()):
            raise InputError(f'{campaign} has no submission "{submission}". See: setwise payments {named(campaign)}')
        if approve:
            self.confirm(f"Approve the work of {work.person}?", options)
            self.done(campaign, submission_approve(work, by=BY))
        elif request_return is not None:
            self.confirm(f"Ask {work.person} to return their submission?", options)
            self.done(campaign, submission_request_return(work, request_return))
        else:
            self.confirm(f"Reject the work of {work.person}?", options)
            self.done(campaign, submission_reject(work, options["reject"]))
