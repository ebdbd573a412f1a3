from argparse import ArgumentParser, ArgumentTypeError
from decimal import Decimal
from typing import Any

from ml_core.errors import InputError
from studyapp.database import database_prepare
from studyapp.design.definition import Design
from studyapp.design.lifecycle import study_named
from studyapp.design.stored import design_of
from studyapp.jobs.arguments import PowerArguments
from studyapp.management.base import SetwiseCommand, positive
from studyapp.models import Version
from studyapp.reporting.layout import all_paired, paired_arms, per_arm

BAR = 30


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise ArgumentTypeError(f"{text} is not between 0 and 1")
    return float(text)


def amount(text: str) -> Decimal:
    if not text.replace(".", "", 1).isdecimal():
        raise ArgumentTypeError(f'"{text}" is not an amount such as 2.50')
    return Decimal(text)


def _is_paired(design: Design | None, *, asked: bool) -> bool:
    if design is None:
        return asked
    if asked and not design.is_within:
        raise InputError(f"Nobody in {design.name} has two conditions, so no test is paired. Leave out --paired.")
    return asked or all_paired(design)


class Command(SetwiseCommand):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", nargs="?", metavar="NAME", help="a study, whose plan and pay are then used")
        parser.add_argument("--power", type=share, default=0.8, help="the chance of finding the effect (default: 0.8)")
        effect = parser.add_argument_group("for an effect size")
        effect.add_argument("--effect-size", type=float, metavar="D", help="Cohen's d or, where paired, dz")
        effect.add_argument(
            "--paired", action="store_true", help="the same people have both conditions (default: as in the study)"
        )
        effect.add_argument(
            "--tests", type=positive, metavar="N", help="in the Holm family (default: the study's, or 1)"
        )
        effect.add_argument("--significance", type=share, metavar="A", help="default: the study's, or 0.05")
        effect.add_argument("--pay", type=amount, help="what a participant costs, where no study is named")
        simulation = parser.add_argument_group("by simulating the study, when no effect size is given")
        simulation.add_argument("--studies", type=positive, default=1000, metavar="N", help="default: 1000")
        simulation.add_argument(
            "--up-to", type=positive, metavar="N", help="people a condition, or an arm (default: twice the target)"
        )
        simulation.add_argument("--skill", type=float, help="the share of items that people get right alone")
        simulation.add_argument("--reliance", type=float, help="how often they give way to the advice")

    def handle(self, *, name: str | None, **options: Any) -> None:
        version = None
        if name:
            database_prepare()
            version = study_named(name).newest
        if options["effect_size"] is not None:
            self._for_effect(version, options)
        elif options["paired"]:
            raise InputError("--paired goes with --effect-size. A simulation takes its tests from the study.")
        elif version:
            self._by_simulation(version, options)
        else:
            raise InputError("Give an effect size (--effect-size 0.5), the name of a study to simulate, or both.")

    def _for_effect(self, version: Version | None, options: dict[str, Any]) -> None:
        from studyapp.reporting.power import family_size, size_for_effect, what_it_takes

        design = design_of(version) if version else None
        tests = options["tests"] or (family_size(design) if design else 1)
        significance = options["significance"] or (design.analysis.significance if design else 0.05)
        effect, power = options["effect_size"], options["power"]
        paired = _is_paired(design, asked=options["paired"])
        arms = paired_arms(design) if design else 1
        size = size_for_effect(effect, power=power, significance=significance, tests=tests, paired=paired, arms=arms)
        needed, pay = size.per_arm, options["pay"]
        if version and design:
            people = what_it_takes(version, design, needed)
        elif paired:
            people = f"{needed:,}, each in both conditions" + (f", costing {needed * pay:,}" if pay else "")
        else:
            people = f"{needed:,} a condition" + (f", costing {2 * needed * pay:,} for two" if pay else "")
        self.say(
            f"{'dz' if paired else 'd'} = {effect:g}, power {power:g}, significance {significance:g}, tests: {tests}"
        )
        self.say(f"People needed: {people}.\n")
        self.say("  People  Power")
        for count, reached in size.curve:
            self.say(f"{count:>8,}{reached:>7.0%}  {'█' * round(BAR * reached)}")

    def _by_simulation(self, version: Version, options: dict[str, Any]) -> None:
        stated = {key: options[key] for key in ("power", "studies", "up_to", "skill", "reliance")}
        found = self.run_job(PowerArguments(**stated), version).result
        self.say(f"\n{found['assumed']}. The effects are the simulation's, not evidence about people.\n")
        width = max(len(comparison["name"]) for comparison in found["comparisons"])
        heading = f"Power (%) with people {per_arm(design_of(version))}:"
        self.say(f"{heading:<{width + 7}}" + "".join(f"{size:>5}" for size in found["sizes"]))
        for comparison in found["comparisons"]:
            curve = "".join(f"{100 * power:>5.0f}" for power in comparison["power"])
            self.say(f"{comparison['name']:<{width + 7}}{curve}")
        self.say(f"\nFor power {options['power']:g}, after Holm's correction:")
        for comparison in found["comparisons"]:
            symbol = "dz" if comparison["paired"] else "d"
            self.say(
                f"{comparison['name']:<{width}}  {symbol} = {comparison['effect_size']:>5.2f}  {comparison['needs']}"
            )
