"""Each view parses its input and calls the service that the admin and the commands call."""

from typing import Any, cast

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer

from ml_core.errors import InputError
from studyapp.api.researchers import serializers as shapes
from studyapp.building.submission import build_on
from studyapp.building.uploads import upload_submit
from studyapp.design.lifecycle import study_stop, version_launch, version_numbered
from studyapp.jobs.downloads import job_file
from studyapp.jobs.queueing import job_cancel, job_submit
from studyapp.models import Dataset, Job, Study, Version
from studyapp.participation.simulation import check_pilot_size
from studyapp.recruitment.reconciling import places_withdraw
from studyapp.reporting.export import version_to_export


def starts_job(request: type[Serializer]) -> Any:
    return extend_schema(request=request, responses={202: shapes.JobSerializer, 400: shapes.ProblemSerializer})


def changes_state(request: type[Serializer] | None, reply: type[Serializer]) -> Any:
    return extend_schema(request=request, responses={200: reply, 400: shapes.ProblemSerializer})


class Pages(LimitOffsetPagination):
    default_limit, max_limit = 100, 1000


class OwnViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """Every row that the researcher may not see is a 404."""

    pagination_class = Pages

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def get_queryset(self) -> QuerySet[Any]:
        return cast(Any, self.queryset).visible_to(self.user)

    def given(self, shape: type[Serializer]) -> dict[str, Any]:
        parsed = shape(data=self.request.data)
        if not parsed.is_valid():
            problems = (f"{key}: {' '.join(map(str, errors))}" for key, errors in parsed.errors.items())
            raise InputError(" ".join(problem.removeprefix("non_field_errors: ") for problem in problems))
        return dict(parsed.validated_data)

    def accepted(self, job: Job) -> Response:
        return Response(shapes.JobSerializer(job, context={"request": self.request}).data, status.HTTP_202_ACCEPTED)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, InputError | RecursionError):
            return Response({"detail": str(exc)}, status.HTTP_400_BAD_REQUEST)
        return super().handle_exception(exc)


class DatasetViewSet(OwnViewSet):
    """Uploaded data, with what was understood of it."""

    queryset = Dataset.objects.order_by("-pk")
    serializer_class = shapes.DatasetSerializer
    parser_classes = [MultiPartParser]

    @starts_job(shapes.DataUploadSerializer)
    def create(self, request: Request) -> Response:
        """Upload data. When the job is done, its result names the data set."""
        given = self.given(shapes.DataUploadSerializer)
        name = given.pop("name", "")
        return self.accepted(upload_submit(given, owner=self.user, name=name))


class StudyViewSet(OwnViewSet):
    """The studies that you own or were added to."""

    queryset = Study.objects.select_related("owner").order_by("name")
    serializer_class = shapes.StudySerializer
    lookup_field = "name"
    lookup_value_regex = "[A-Za-z0-9_-]+"

    @starts_job(shapes.BuildSerializer)
    def create(self, request: Request) -> Response:
        """Build a study, or a new draft of one. An archive's job ends by naming the build's job as `next_job`."""
        given = self.given(shapes.BuildSerializer)
        if "archive" in given:
            return self.accepted(upload_submit({"study": given["archive"]}, owner=self.user))
        if not (dataset := Dataset.objects.visible_to(self.user).filter(pk=given["dataset"]).first()):
            raise InputError(f"dataset: you have no data set {given['dataset']}.")
        return self.accepted(build_on(dataset, given["study_file"], owner=self.user))

    @extend_schema(responses=shapes.VersionDetailSerializer, parameters=[OpenApiParameter("number", int, "path")])
    @action(detail=True, url_path=r"versions/(?P<number>[0-9]{1,9})")
    def version(self, request: Request, name: str, number: str) -> Response:
        """One version: its study file, what its build measured, and its people so far."""
        return Response(
            shapes.VersionDetailSerializer(get_object_or_404(self.get_object().versions, number=number)).data
        )

    @changes_state(shapes.LaunchSerializer, shapes.VersionSerializer)
    @action(detail=True, methods=["post"])
    def launch(self, request: Request, name: str) -> Response:
        """Freeze the newest version and open it. This contacts no platform."""
        study, given = self.get_object(), self.given(shapes.LaunchSerializer)
        version = version_numbered(study, given["version"]) if "version" in given else study.newest
        version_launch(version, confirmed=given["yes"], by=self.user)
        return Response(shapes.VersionSerializer(version).data)

    @changes_state(None, shapes.StoppedVersionSerializer)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, name: str) -> Response:
        """Keep newcomers out for now."""
        return self._stop(Version.State.PAUSED)

    @changes_state(None, shapes.StoppedVersionSerializer)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, name: str) -> Response:
        """End recruitment. Those under way can finish."""
        return self._stop(Version.State.CLOSED)

    @starts_job(shapes.PilotSerializer)
    @action(detail=True, methods=["post"])
    def simulate(self, request: Request, name: str) -> Response:
        """Give the newest version simulated participants, in place of any earlier ones."""
        version, given = self.get_object().newest, self.given(shapes.PilotSerializer)
        check_pilot_size(version, given["participants"])
        return self.accepted(job_submit("simulate", owner=self.user, version=version, arguments=given))

    @starts_job(shapes.ExportSerializer)
    @action(detail=True, methods=["post"])
    def export(self, request: Request, name: str) -> Response:
        """Write trials.csv, participants.csv, a codebook and study.json."""
        return self._about_data("export", shapes.ExportSerializer)

    @starts_job(shapes.ReportSerializer)
    @action(detail=True, methods=["post"])
    def report(self, request: Request, name: str) -> Response:
        """Write report.html, comparisons.csv, and the tables and figures."""
        return self._about_data("report", shapes.ReportSerializer)

    def _about_data(self, kind: str, shape: type[Serializer]) -> Response:
        study, given = self.get_object(), self.given(shape)
        version = version_to_export(study, simulated=given["simulated"], number=given.pop("version", None))
        return self.accepted(job_submit(kind, owner=self.user, version=version, arguments=given))

    def _stop(self, state: str) -> Response:
        version = study_stop(self.get_object(), state, by=self.user)
        notes = places_withdraw(version)
        return Response(shapes.StoppedVersionSerializer(version, context={"notes": notes}).data)


class JobViewSet(OwnViewSet):
    """Long work. Ask for a job until it is no longer `active`."""

    queryset = Job.objects.select_related("study").order_by("-pk")
    serializer_class = shapes.JobSerializer

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop a job that is queued or running."""
        job_cancel(self.get_object())
        return self.retrieve(request)

    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    @action(detail=True, url_path=r"files/(?P<name>.+)")
    def file(self, request: Request, pk: str, name: str) -> FileResponse:
        """One of the job's files."""
        return job_file(self.get_object(), name)
