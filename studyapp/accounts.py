"""Researchers' accounts. There is no default password, and a new password ends the old one's API token."""

from typing import Any

from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from rest_framework.authtoken.models import Token

from ml_core.errors import InputError, suggestion
from studyapp.environment import stored_secret

PASSWORD_FILE = settings.HOME / "admin-password"


def researcher(username: str | None = None) -> User:
    """Who a command acts for: the named user, or else the first superuser, who is created if there is none."""
    if username is None:
        first = User.objects.filter(is_superuser=True).order_by("pk").first()
        fields = {"is_staff": True, "is_superuser": True, "password": make_password(None)}
        return first or User.objects.get_or_create(username="admin", defaults=fields)[0]
    if user := User.objects.filter(username=username).first():
        return user
    known = User.objects.values_list("username", flat=True)
    raise InputError(f'There is no user called "{username}". {suggestion(username, known)}')


def generated_password(user: User) -> str | None:
    """Give `user` a password if they have none. Returns it for as long as they have not chosen their own."""
    if not user.has_usable_password():
        PASSWORD_FILE.unlink(missing_ok=True)
        password = stored_secret(PASSWORD_FILE, size=12)
        user.set_password(password)
        User.objects.filter(pk=user.pk).update(password=user.password)  # a first password ends no token
        return password
    if PASSWORD_FILE.exists() and user.check_password(password := PASSWORD_FILE.read_text()):
        return password
    return None


def token_revoke_with_password(instance: User, **_: Any) -> None:
    """Runs before a user is saved. Whoever knew the old password could have made the token."""
    # Django also saves a new hash of the same password, after an upgrade. It clears `_password` for that.
    is_new = getattr(instance, "_password", None) is not None or not instance.has_usable_password()
    if is_new and instance.pk:
        Token.objects.filter(user=instance).exclude(user__password=instance.password).delete()
