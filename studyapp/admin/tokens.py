"""A researcher's token for the REST API."""

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from rest_framework.authtoken.models import Token

from studyapp.admin.base import researcher, site_url


def token_page(request: HttpRequest) -> HttpResponse:
    """A token is shown only as it is made."""
    tokens = Token.objects.filter(user=researcher(request))
    made = None
    if request.method == "POST":
        tokens.delete()
        made = None if "revoke" in request.POST else Token.objects.create(user=researcher(request))
    context = {
        "title": "API",
        "made": made,
        "token": tokens.first(),
        "site": site_url(request),
    }
    return TemplateResponse(request, "studyapp/admin/token.html", admin.site.each_context(request) | context)
