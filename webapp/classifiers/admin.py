from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator

from sailir_core import api
from webapp.accounts.models import SentForm
from webapp.archives import file_stem
from webapp.classifiers.forms import ComparisonForm, TrainingForm, UploadForm
from webapp.classifiers.models import Comparison, ModelVersion, Training
from webapp.jobs.models import Job

POLICIES = {
    "model": "The model",
    "untrained": "Its network with random weights",
    "random": "Random choice",
    "lowest-weight": "Naive: lowest weight",
    "fewest-terms": "Naive: fewest terms",
}


def table(values: dict[str, Any]) -> str:
    rows = (
        (name.replace("_", " "), f"{v:.7g}" if isinstance(v, float) else "none" if v is None else v)
        for name, v in values.items()
    )
    return format_html("<table>{}</table>", format_html_join("", '<tr><th scope="row">{}</th><td>{}</td></tr>', rows))


def adding(name: str, query: str) -> str:
    return f"{reverse(f'admin:classifiers_{name}_add')}?{query}"


@admin.register(ModelVersion)
class VersionAdmin(admin.ModelAdmin):
    list_display = ("name", "short_checksum", "status", "some_families", "top1", "parameters", "reductions", "created")
    change_list_template = "admin/versions.html"
    change_form_template = "admin/version.html"
    ordering = ("-is_default", "-pk")
    actions = ("make_default", "retire", "restore", "fine_tune", "compare")
    facts = ("status", "serves", "checksum", "parameters", "trained_on", "its_settings", "its_metrics", "created")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        return super().get_queryset(request).annotate(uses=Count("reduction"))

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        return super().get_form(request, obj, change, **options, **({} if obj else {"form": UploadForm}))

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("name", "notes", *self.facts) if obj else ("name", "file", "notes")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.facts if obj else ()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Says why a version must stay, without naming other users' reductions."""
        deleted, counts, permissions, protected = super().get_deleted_objects(objs, request)
        reasons = [f"{version} is the default. Choose another first." for version in objs if version.is_default]
        if protected:
            reasons.append(f"Reductions or trainings that used it: {len(protected)}. Retire the version instead.")
        return deleted, counts, permissions, reasons

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.download)
        return [path("<int:pk>/download/", view, name="classifiers_modelversion_download"), *super().get_urls()]

    def download(self, request: HttpRequest, pk: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        version = get_object_or_404(ModelVersion, pk=pk)
        headers = {"Content-Disposition": f'attachment; filename="{file_stem(version.name)}.safetensors"'}
        return HttpResponse(version.weights, content_type="application/octet-stream", headers=headers)

    @admin.display(description="checksum")
    def short_checksum(self, version: ModelVersion) -> str:
        return version.checksum[:12]

    def status(self, version: ModelVersion) -> str:
        return "default" if version.is_default else "retired" if version.retired else "offered"

    def trained_on(self, version: ModelVersion) -> str:
        return ", ".join(version.families)

    @admin.display(description="trained on")
    def some_families(self, version: ModelVersion) -> str:
        return Truncator(self.trained_on(version)).words(3)

    @admin.display(description="top-1 accuracy")
    def top1(self, version: ModelVersion) -> str | None:
        return f"{version.metrics['top1']:.1%}" if version.metrics.get("top1") is not None else None

    @admin.display(ordering="uses")
    def reductions(self, version: Any) -> int:
        return version.uses

    @admin.display(description="settings")
    def its_settings(self, version: ModelVersion) -> str:
        return table(version.settings)

    @admin.display(description="metrics")
    def its_metrics(self, version: ModelVersion) -> str:
        return table(version.metrics)

    def serves(self, version: ModelVersion) -> str:
        return "the family it was trained on, with the strategy As published" if version.tied_to else "any family"

    def _exactly(self, count: int, request: HttpRequest, versions: QuerySet[ModelVersion]) -> bool:
        if len(versions) != count:
            self.message_user(request, f"Select exactly {('one version', 'two versions')[count - 1]}.", messages.ERROR)
        return len(versions) == count

    @admin.action(description="Make it the default", permissions=["change"])
    def make_default(self, request: HttpRequest, versions: QuerySet[ModelVersion]) -> None:
        if self._exactly(1, request, versions):
            try:
                versions[0].make_default()
                self.message_user(request, f"{versions[0]} is now the default.")
            except ValidationError as error:
                self.message_user(request, error.message, messages.ERROR)

    @admin.action(description="Retire: no longer offer for new reductions", permissions=["change"])
    def retire(self, request: HttpRequest, versions: QuerySet[ModelVersion]) -> None:
        if versions.filter(is_default=True).exists():
            self.message_user(request, "The default cannot be retired. Choose another first.", messages.ERROR)
        else:
            self.message_user(request, f"Versions retired: {versions.update(retired=True)}.")

    @admin.action(description="Offer again", permissions=["change"])
    def restore(self, request: HttpRequest, versions: QuerySet[ModelVersion]) -> None:
        self.message_user(request, f"Versions offered again: {versions.update(retired=False)}.")

    @admin.action(description="Fine-tune it on a topology")
    def fine_tune(self, request: HttpRequest, versions: QuerySet[ModelVersion]) -> HttpResponse | None:
        if not self._exactly(1, request, versions):
            return None
        return redirect(adding("training", f"start_from={versions[0].pk}"))

    @admin.action(description="Evaluate two side by side")
    def compare(self, request: HttpRequest, versions: QuerySet[ModelVersion]) -> HttpResponse | None:
        if not self._exactly(2, request, versions):
            return None
        return redirect(adding("comparison", f"first={versions[0].pk}&second={versions[1].pk}"))


class JobAdmin(admin.ModelAdmin):
    """Adding one queues it. After that it can be watched, cancelled and deleted, but not changed."""

    change_form_template = "admin/job.html"
    actions = ("cancel",)
    ordering = ("-pk",)
    asked: tuple[str, ...]
    shown: tuple[str, ...]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.shown if obj else self.asked

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **options: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **options)  # a new class for each request
        form.owner = request.user
        return form

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        def submit() -> int:
            obj.submit()
            return int(obj.pk)

        obj.pk = SentForm.once(request, submit)

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        return super().get_object(request, object_id, from_field) if len(object_id) <= 18 else None

    def response_add(self, request: HttpRequest, obj: Any, post_url_continue: str | None = None) -> HttpResponse:
        return HttpResponseRedirect(reverse(f"admin:classifiers_{self.opts.model_name}_change", args=[obj.pk]))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Leaves out the entries of the log, which are many and mean nothing by themselves."""
        return [str(job) for job in objs], {self.opts.verbose_name_plural: len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Job) -> None:
        obj.discard()

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Job]) -> None:
        for job in queryset:
            job.discard()

    @admin.action(description="Cancel", permissions=["add"])
    def cancel(self, request: HttpRequest, jobs: QuerySet[Job]) -> None:
        for job in jobs:
            job.cancel()


@admin.register(Training)
class TrainingAdmin(JobAdmin):
    form = TrainingForm
    list_display = ("name", "trained_on", "state", "result", "owner", "created")
    asked = ("name", "topologies", "start_from", "preset", *Training.SETTINGS)
    shown = ("result", "trained_on", "start_from", "its_settings", "owner", "created")

    def add_view(self, request: HttpRequest, *arguments: Any, **options: Any) -> HttpResponse:
        try:
            api.check_training()
        except api.InputError as error:  # It is no refusal, since workers on other machines may have it.
            if request.method == "GET":
                self.message_user(request, f"On the workers' machines, {error}", messages.WARNING)
        return super().add_view(request, *arguments, **options)

    @admin.display(description="settings")
    def its_settings(self, training: Training) -> str:
        return table(training.settings_used)

    def trained_on(self, training: Training) -> str:
        return ", ".join(name for name, *_ in training.sources)


@admin.register(Comparison)
class ComparisonAdmin(JobAdmin):
    form = ComparisonForm
    list_display = ("__str__", "state", "owner", "created")
    asked = ("first", "second", "topology", "patterns", "beam_width")
    shown = ("first", "second", "topology_name", "patterns", "beam_width", "owner", "created")

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        if (comparison := context["original"]) and comparison.scores:
            first, second = comparison.scores
            names = sorted(first, key=lambda name: name != "model")
            context["scores"] = [(POLICIES.get(name, name), 100 * first[name], 100 * second[name]) for name in names]
        return super().render_change_form(request, context, *arguments, **options)
