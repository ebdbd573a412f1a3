"""What the power page shows of a version."""

from typing import Any

from django import forms
from django.http import QueryDict

from ml_core.errors import InputError
from studyapp.admin.charts import Chart
from studyapp.design.stored import design_of
from studyapp.models import Version
from studyapp.reporting.layout import all_paired, paired_arms, per_arm


class EffectForm(forms.Form):
    effect_size = forms.FloatField(min_value=0.01, max_value=10, help_text="Cohen's d: the least worth finding.")
    power = forms.FloatField(help_text="The chance of finding it.", min_value=0.5, max_value=0.999)


class SimulationForm(forms.Form):
    skill = forms.FloatField(min_value=0, max_value=1, help_text="The share of items that people get right alone.")
    reliance = forms.FloatField(min_value=0, max_value=1, help_text="How often they give way to the advice.")
    up_to = forms.IntegerField(label="Up to", min_value=2, max_value=5000, help_text="People, as the target counts.")


def overview(version: Version, query: QueryDict, posted: SimulationForm | None) -> dict[str, Any]:
    from studyapp.reporting.power import family_size, size_for_effect, what_it_takes  # SciPy's statistics load slowly

    design = design_of(version)
    paired, unit = all_paired(design), per_arm(design)
    form = EffectForm({"effect_size": 0.5, "power": 0.8} | query.dict())
    behaviour = {"skill": design.simulation.skill, "reliance": design.simulation.reliance}
    job = version.jobs.filter(kind="power").order_by("pk").last()
    initial = job.arguments if job else behaviour | {"up_to": 2 * design.recruitment.per_condition}
    found = job.result if job else {}
    context = {
        "version": version,
        "form": form,
        "paired": paired,
        "target": f"{design.recruitment.per_condition:,} {unit}",
        "tests": family_size(design),
        "simulation_form": posted or SimulationForm(initial=initial),
        "job": job,
        "simulated_charts": [
            _chart(comparison["name"], list(zip(found["sizes"], comparison["power"], strict=True)), unit)
            for comparison in found.get("comparisons", [])
        ],
    }
    if form.is_valid():
        try:
            size = size_for_effect(
                **form.cleaned_data,
                significance=design.analysis.significance,
                tests=family_size(design),
                paired=paired,
                arms=paired_arms(design),
            )
            context["needs"] = what_it_takes(version, design, size.per_arm)
            context["charts"] = [_chart("Power", size.curve, unit)]
        except InputError as error:
            form.add_error(None, str(error))
    return context


def _chart(title: str, curve: list[tuple[int, float]], unit: str) -> Chart:
    return Chart(title, f"people {unit}", {"power": curve}, shares=True)
