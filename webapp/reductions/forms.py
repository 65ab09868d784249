"""The one form behind both the submit page and the JSON API."""

import json
import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest
from flint import fmpz

from sailir_core import api
from sailir_core.api import InputError
from sailir_core.api.front_ends import MAX_ORDER, MAX_PRIME, MIN_MEMORY_MB, MIN_PRIME, expansion_of, values_of
from webapp import limits
from webapp.classifiers.models import ModelVersion
from webapp.forms import ListsField, Styled, TextField, TextFileField, TextFilesField, code, sentence, size_in_words
from webapp.reductions.models import Reduction
from webapp.reductions.submission import check_count
from webapp.reductions.unit import unit_in_force
from webapp.topologies.models import Topology

LIST_BYTES = limits.MAX_UPLOAD_MB << 20
QUICK_TO_READ = 256 << 10  # a longer list is left to a worker, which reports any error in it
DECLARATION = re.compile(r"^[ \t]*symbols?[ \t][\w\s,]{1,5000};", re.IGNORECASE | re.MULTILINE)
SUGGESTED_PRIME = 2**31 - 1
OWN_FIELDS: dict[str, tuple[str, ...]] = {
    Reduction.Mode.TARGETS: ("targets", "targets_file", "uploaded", "certificate", "tape", "points", "points_file"),
    Reduction.Mode.JOB: ("job_file", "job_uploads", "job_lists", "certificate", "tape", "points", "points_file"),
    Reduction.Mode.DERIVE: ("derive_by",),
}


def suggested_point(topology: Topology) -> str:
    """Values with no simple relation among them."""
    symbols = [name for name in topology.outline["symbols"][1:] if name != topology.outline["unit"]]
    primes = (n for n in range(3, 10_000, 14) if fmpz(n).is_prime())
    return ", ".join(["d=41/7", *(f"{name}={value}" for name, value in zip(symbols, primes, strict=False))])


class ReductionForm(Styled, forms.Form):
    use_required_attribute = False  # a browser would ask for the fields of a hidden tab

    title = forms.CharField(label="Name of this run", required=False, max_length=100, help_text="Optional.")
    targets = TextField(
        LIST_BYTES,
        label="Integrals to reduce",
        help_text="In Kira's, FIRE's, LiteRed's, FeynCalc's or FORM's spelling, or sums: amp = 2*fam[..] - fam[..];",
        widget=code(7),
    )
    targets_file = TextFileField(LIST_BYTES, label="Or upload a list", help_text="It is added to what you typed.")
    uploaded = TextField(
        LIST_BYTES,
        label="The list that you uploaded",
        help_text="Correct it here, or upload another in its place.",
        widget=code(7),
    )
    job_uploads = TextFilesField(
        LIST_BYTES,
        label="The job file, and the lists that it names",
        help_text="Select them together. Its exports come back as a zip of Kira's results folder.",
    )
    job_file = TextField(QUICK_TO_READ, label="Or paste the job file", widget=code(7, "jobs:\n  - reduce_sectors: …"))
    job_lists = ListsField(LIST_BYTES)
    derive_by = forms.CharField(
        label="Differentiate the masters by", max_length=250, widget=code(), help_text="One invariant, or several: s, t"
    )
    symbols = forms.CharField(
        label="Further symbols",
        required=False,
        max_length=5000,
        widget=code(placeholder="CF, CA, nf"),
        help_text="Those that only your sums hold. They are carried along, and cost no reconstruction.",
    )
    at = forms.CharField(
        label="Point",
        required=False,
        max_length=5000,
        widget=code(),
        help_text="Numbers or expressions, such as d=4-2*eps, s=1, t=-s. Symbols that you leave out stay symbolic.",
    )
    expand = forms.IntegerField(
        label="Series through order",
        required=False,
        min_value=-MAX_ORDER,
        max_value=MAX_ORDER,
        widget=code(),
        help_text="Gives Laurent series through this power of eps, with d=4-2*eps unless the point has d.",
    )
    prime = forms.IntegerField(
        label="Prime",
        required=False,
        min_value=MIN_PRIME,
        max_value=MAX_PRIME - 1,
        widget=code(),
        help_text="Gives residues, at a point that fixes every symbol.",
    )
    points = TextField(
        LIST_BYTES,
        label="List of points",
        help_text="A line of symbols, then a line of numbers for each point. Values under Point hold for all of them.",
        widget=code(4, "s    t\n1.5  -1/4\n10   -7/3"),
    )
    points_file = TextFileField(LIST_BYTES, label="Or upload the points")
    keep_scale = forms.BooleanField(required=False)
    symmetries = forms.BooleanField(label="Use symmetries, for the fewest masters", required=False, initial=True)
    preferred = TextField(
        LIST_BYTES,
        label="Preferred masters",
        help_text="Optional. Kira's format, or named sums, which may hold eps and roots: f = eps*sqrt(s)*fam[..];",
        widget=code(3),
    )
    preferred_file = TextFileField(LIST_BYTES, label="Or upload them")
    strategy = forms.ChoiceField(
        label="Strategy",
        choices=[(value, label.partition(":")[0]) for value, label in Reduction.Strategy.choices],
        initial=Reduction.Strategy.GUIDED,
        help_text=" ".join(f"{label}." for label in Reduction.Strategy.labels if ":" in label),
    )
    model = forms.ModelChoiceField(ModelVersion.objects.none(), label="Model", required=False, empty_label=None)
    beam_width = forms.IntegerField(label="Beam width", required=False, min_value=1, max_value=256)
    fresh_book = forms.BooleanField(label="Search afresh, without the stored plans", required=False)
    certificate = forms.BooleanField(label="Write a certificate for sailir verify", required=False)
    tape = forms.BooleanField(
        label="Save the tape, for sailir evaluate",
        required=False,
        help_text="It gives the coefficients at any values of the symbols that Point leaves open.",
    )
    threads = forms.IntegerField(label="Threads", required=False, min_value=1, max_value=256)
    max_memory_mb = forms.IntegerField(label="Memory, in MB", required=False, min_value=MIN_MEMORY_MB, max_value=10**8)
    workers = forms.IntegerField(
        label="Workers",
        required=False,
        min_value=1,
        max_value=limits.MAX_WORKERS,
        widget=forms.NumberInput({"placeholder": "1"}),
        help_text="Several share symbolic coefficients, a list of targets, or the published method's episodes.",
    )

    def __init__(self, owner: User, topology: Topology, mode: str, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.owner, self.topology, self.mode = owner, topology, mode
        self.caption = "a Kira job"
        fields: dict[str, Any] = self.fields
        fields["derive_by"].initial = ", ".join(topology.outline["symbols"][1:2])
        fields["keep_scale"].label = f"Keep {topology.outline['unit']}, which the kinematics set to one"
        fields["model"].queryset = ModelVersion.objects.offered()
        for name in ("beam_width", "threads", "max_memory_mb"):
            fields[name].widget.attrs["placeholder"] = "automatic"
        self.unused = {name for names in OWN_FIELDS.values() for name in names} - set(OWN_FIELDS[mode])

    def full_clean(self) -> None:
        """The fields of the other tabs keep their text, but do not count."""
        every = self.fields
        self.fields = {name: field for name, field in every.items() if name not in self.unused}
        try:
            super().full_clean()
        finally:
            self.fields = every

    @property
    def kept_lists(self) -> list[str]:
        return list((self.cleaned_data if self.is_bound else self.initial).get("job_lists") or ())

    def clean_prime(self) -> int | None:
        if (prime := self.cleaned_data["prime"]) and not fmpz(prime).is_prime():
            raise forms.ValidationError(f"{prime} is not a prime.")
        return prime

    def clean_derive_by(self) -> str:
        return ",".join(self.cleaned_data["derive_by"].replace(",", " ").split())

    def clean_points(self) -> str:
        return text if (text := self.cleaned_data["points"]).strip() else ""

    def clean_symbols(self) -> str:
        return ",".join(self.cleaned_data["symbols"].replace(",", " ").split())

    def clean_at(self) -> str:
        entries = filter(str.strip, re.split("[,;\n]", self.cleaned_data["at"]))
        return ",".join("=".join(map(str.strip, entry.split("="))) for entry in entries)

    def _gather_lists(self) -> dict[str, str]:
        """An upload has a box of its own, so that the next upload takes its place and errors count its lines."""
        data = self.cleaned_data
        if upload := data.get("targets_file"):
            self.show("uploaded", upload)
            if data.get("targets", "").strip() == self.initial.get("targets", "").strip():
                self.show("targets", "")  # the user did not type it
        lists = {name: text for name in ("uploaded", "targets") if (text := data.get(name, "")).strip()}
        data["targets"] = "\n".join(lists.values())
        return lists

    def _read_job(self) -> None:
        """Only its syntax. A worker reads the rest."""
        data = self.cleaned_data
        uploads = data.get("job_uploads", {})
        jobs = [name for name, text in uploads.items() if re.search(r"^ *jobs[ \t]*:", text, re.MULTILINE)]
        if len(jobs) > 1:
            self.add_error("job_uploads", f"Upload one job file at a time: {' and '.join(jobs)} are job files.")
        elif jobs:
            self.show("job_file", uploads.pop(jobs[0]))
        lists = data.get("job_lists", {}) | uploads
        if sum(map(len, lists.values())) > LIST_BYTES:
            self.add_error("job_uploads", f"Together the lists pass the limit of {limits.MAX_UPLOAD_MB} MB.")
        else:
            self.show("job_lists", json.dumps(lists))
            data["job_lists"] = lists
        if "job_file" in data and not self.has_error("job_uploads"):
            with self.blame("job_file"):
                api.check_job_syntax(data["job_file"])

    def _read(self, parsed: api.Topology, lists: dict[str, str]) -> api.Request | None:
        """As a worker will, but of long lists only the symbols that they declare. Each text is named by its field."""
        data = self.cleaned_data
        if len(data.get("targets", "")) > QUICK_TO_READ:
            lists = {name: "\n".join(dict.fromkeys(DECLARATION.findall(text))) for name, text in lists.items()}
        preferred = data.get("preferred", "")
        try:
            return api.read_request(
                parsed,
                api.Options(),
                [(text, name) for name, text in lists.items()],
                at=(data.get("at", ""), "at"),
                preferred=(preferred if len(preferred) <= QUICK_TO_READ else "", "preferred"),
                keep_scale=data["keep_scale"] or parsed.kinematics.unit in data.get("derive_by", "").split(","),
                symbols=(data.get("symbols", ""), "symbols"),
            )
        except InputError as error:
            self.add_error(error.source, sentence(error))
            return None

    def _check_targets(self, request: api.Request) -> None:
        if (length := len(self.cleaned_data["targets"])) > QUICK_TO_READ:
            self.caption = f"a list of {size_in_words(length)}"
        elif targets := request.targets:
            check_count(targets)
            self.caption = str(targets[0])[:250] + f" and {len(targets) - 1:,} more" * (len(targets) > 1)
        elif not any(map(self.has_error, ("targets", "targets_file", "uploaded"))):
            raise InputError("Give at least one integral.")

    def _check_variables(self, request: api.Request) -> None:
        """A new symbol in the value of an invariant is a variable too."""
        invariants, by = request.topology.kinematics.dimensions, self.cleaned_data["derive_by"]
        values = (x for name, x in request.options.at.items() if name in invariants and isinstance(x, api.Rational))
        known = dict.fromkeys([*invariants, *(name for x in values for name in x.used)])
        if not set(by.split(",")) <= known.keys():
            raise InputError(f"The invariants are: {', '.join(known) or 'none'}.")
        self.caption = f"derivatives by {by}"

    def _check_values(self, request: api.Request) -> None:
        data, kinematics = self.cleaned_data, request.topology.kinematics
        numbers = {name for name, x in values_of(request.topology, request.options).items() if isinstance(x, Fraction)}
        if data.get("points"):
            with self.blame("points"):
                self._check_points(request)
        elif data.get("expand") is not None:
            if data.get("prime"):
                self.add_error("expand", "There are no series modulo a prime. Leave out one of the two.")
            elif data.get("strategy") == Reduction.Strategy.PAPER:
                self.add_error("expand", "There are no series with the published strategy. Choose another.")
            elif "d" in numbers:
                raise InputError("For a series, leave d out, or give it as in d=4-2*eps.")
            else:
                expansion_of(request.topology, replace(request.options, expand=data["expand"]))
        elif data.get("prime"):
            sums = (target for target in request.targets if isinstance(target, api.Sum))
            held = {name for target in sums for _, factor in target.terms for name in factor.used}
            needed = [*kinematics.field.symbols, *(name for name in kinematics.carried if name in held)]
            if left := [name for name in needed if name not in numbers]:
                raise InputError(f"With a prime, every symbol needs a number. Still open: {', '.join(left)}.")

    def _check_points(self, request: api.Request) -> None:
        data = self.cleaned_data
        others = {"series": data.get("expand") is not None, "certificate": data["certificate"]}
        if given := [name for name, is_given in others.items() if is_given]:
            raise InputError(f"There is no {given[0]} at a list of points. Leave out one of the two.")
        if (data.get("workers") or 1) > 1:
            raise InputError("A list of points runs on one worker. To use more, give each part of it a run.")
        if self.mode == Reduction.Mode.TARGETS and len(data["points"]) <= QUICK_TO_READ:  # a job may fix symbols
            options = replace(request.options, prime=data.get("prime"))
            # This checks the points. Nothing is reduced before a result is asked for.
            api.reduce_points(request.topology, request.targets, api.read_points(data["points"]), options)

    def _check_tape(self, request: api.Request) -> None:
        if not self.cleaned_data["tape"]:
            return
        symbols, at = request.topology.kinematics.field.symbols, values_of(request.topology, request.options)
        fixed = [at[name] for name in symbols if name in at]
        if self.cleaned_data.get("expand") is not None or not all(isinstance(x, Fraction) for x in fixed):
            raise InputError("A tape takes only numbers as values, and gives no series.")
        if len(fixed) == len(symbols):
            raise InputError("Point leaves nothing open for a tape. Give those values as a list of points.")

    def clean(self) -> dict[str, Any]:
        data, parsed = self.cleaned_data, api.parse_family(*self.topology.files)
        lists = self._gather_lists() if self.mode == Reduction.Mode.TARGETS else {}
        if self.mode == Reduction.Mode.JOB:
            self._read_job()
        for name in ("preferred", "points"):
            if upload := data.get(f"{name}_file"):
                self.show(name, upload)
        if request := self._read(parsed, lists):
            checks = {"targets": self._check_targets, "derive_by": self._check_variables, "at": self._check_values}
            for name, check in (checks | {"tape": self._check_tape}).items():
                if name in data:
                    with self.blame(name):
                        check(request)
        default = ModelVersion.objects.offered().first()
        data["model"] = None if data.get("strategy") == Reduction.Strategy.EXACT else data.get("model") or default
        if data["model"] and "strategy" in data:
            try:
                data["model"].check_serves(parsed.families.values(), data["strategy"])
            except forms.ValidationError as error:
                self.add_error("model", error)
        return data

    def submit(self, request: HttpRequest) -> Reduction | None:
        """The queued reduction, or None if the form has errors."""
        if not self.is_valid():
            return None
        reduction = Reduction(
            owner=self.owner,
            mode=self.mode,
            topology=self.topology if self.topology.pk else None,
            name=self.topology.name,
            families_yaml=self.topology.families_yaml,
            kinematics_yaml=self.topology.kinematics_yaml,
            caption=self.caption,
            **{name: self.cleaned_data[name] for name in Reduction.CHOICES if name not in self.unused},
        )
        reduction.has_points = bool(reduction.points)
        if not reduction.has_points:  # which may give the scale other values
            reduction.unit = unit_in_force(self.topology.outline["unit"], reduction)
        try:
            return reduction.submit_once(request)
        except forms.ValidationError as error:
            self.add_error(None, error)
            return None
