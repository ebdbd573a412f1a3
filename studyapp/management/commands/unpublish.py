from typing import Any

from studyapp.management.campaigns import CampaignCommand
from studyapp.recruitment.places.stopping import campaign_unpublish


class Command(CampaignCommand):
    def handle(self, **options: Any) -> None:
        """Real and sandbox places alike, so that a forgotten flag cannot leave the real ones running."""
        version = self.version(options)
        published = version.campaigns.exclude(postings=None).order_by("sandbox")
        for campaign in published:
            self.done(campaign, campaign_unpublish(campaign))
        if not published:
            self.say(f"Setwise has published nothing for {version}. If you did so by hand, stop it on the platform.")
