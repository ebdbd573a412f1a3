from django.apps import AppConfig
from django.conf import settings
from django.db.models.signals import pre_save


class StudyAppConfig(AppConfig):
    name = "studyapp"
    verbose_name = "Setwise"

    def ready(self) -> None:
        from studyapp.accounts import token_revoke_with_password

        pre_save.connect(token_revoke_with_password, sender=settings.AUTH_USER_MODEL)
