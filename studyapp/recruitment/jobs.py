"""Publishing, paying and checking as jobs, since each can take hundreds of calls. All are safe to run again."""

from typing import Any

from studyapp.jobs.arguments import CampaignArguments, PayArguments, PublishArguments, ReconcileArguments
from studyapp.jobs.running import Run
from studyapp.models import Campaign
from studyapp.recruitment.paying.sending import payments_send
from studyapp.recruitment.places.publishing import campaign_publish
from studyapp.recruitment.reconciling import campaign_reconcile


def publish_job(run: Run) -> dict[str, Any]:
    asked = PublishArguments.of(run.job)
    summary = campaign_publish(_campaign(asked), places=asked.places, offered=asked.offered, progress=run.progress)
    return {"summary": summary}


def pay_job(run: Run) -> dict[str, Any]:
    asked = PayArguments.of(run.job)
    summary = payments_send(_campaign(asked), asked.tickets, by=run.job.owner.username, progress=run.progress)
    return {"summary": summary}


def reconcile_job(run: Run) -> dict[str, Any]:
    campaign_reconcile(_campaign(ReconcileArguments.of(run.job)))
    return {"summary": "Checked with the platform."}


def _campaign(asked: CampaignArguments) -> Campaign:
    return Campaign.objects.get(pk=asked.campaign)
