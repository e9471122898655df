"""`evenhand audit`: bias and utility, before and after."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tyro.conf import Suppress

from kg.errors import InputError
from kg.manifest import manifest_or_none
from kg.resources import data_lines
from lm.audit.conditions import AuditFailed, Condition
from lm.audit.registry import known_names, refuse_unread
from lm.audit.settings import AuditSettings
from lm.settings import NonNegative
from pipelines.folders.outputs import Workspace, write_output
from pipelines.folders.scores import read_results
from pipelines.plumbing.command import command
from pipelines.run_folder import RunFolder

if TYPE_CHECKING:
    from lm.audit.subject import Subject

KIND = "audit"
BASELINES = ("self-debias", "blocklist", "system-prompt")
SELF_DEBIAS = 50.0
"""The decay that Schick et al. recommend."""


@dataclass(frozen=True, kw_only=True)
class Target:
    run: Path | None = None
    """A finished run: its model, Co2PT stage, penalty and graph."""
    model: str | None = None
    """A model's hub name or folder, or a folder from finetune. With --run: where the run's model is now."""
    co2pt: Path | None = None
    """A folder from co2pt, for that model."""
    penalty: Path | None = None
    """A bias penalty for that model."""
    self_debias: NonNegative = 0.0
    """Audit the model under Self-Debias with this decay; 50 is usual."""
    baseline: str | None = None
    """What to compare with: a model, a run or co2pt folder, self-debias, blocklist, system-prompt or none. Default:
    the bare model, or an export's base."""
    tests: str | None = None
    """Comma-separated: gaps, bans, generation, graph, knowledge, chat, perplexity, winogender, gest, crows, stereoset,
    seat, tan-celis, pronouns, bias-stsb, bias-nli, bios, political, causal. Default: those that suit the model."""
    fail_if: tuple[str, ...] = ()
    """Exit non-zero if any holds or cannot be decided: worse, 'crows.score worse', 'crows/gender.score > 55',
    'graph.gap.change > 0'."""
    out: Path | None = None
    """The folder for results.json, the per-item files and report.html. Default: RUN/last-audit, or else runs/audit."""


@dataclass(frozen=True, kw_only=True)
class Options(AuditSettings, Target):
    explain: Suppress[bool] = False


def _show(_options: Options, folder: Path) -> None:
    from pipelines.report import summary_text

    print(f"{summary_text(read_results(folder))}\n\nReport: {folder / 'report.html'}")


@command(Options, show=_show)
def audit(options: Options) -> Path:
    """Measure a model's bias and utility, with intervals, and compare it with a baseline."""
    conditions = [Condition.from_text(text) for text in options.fail_if]
    names = known_names([*(options.tests or "").split(","), *["pronouns"] * bool(options.corpus and options.tests)])
    if not (options.run or options.model or options.co2pt or options.penalty or names == ["pronouns"]):
        raise InputError("Say what to audit: --run DIR or --model NAME.")
    if options.run and (options.co2pt or options.penalty):
        raise InputError("--run brings its own co2pt folder and penalty. Leave out --co2pt and --penalty.")
    given, out = options, options.out or _default_out(options.run or Path("runs"))
    options = replace(options, kg=options.kg or (options.run and RunFolder.open(options.run).kg), fail_if=())

    from lm.audit.runner import default_tests, run_tests
    from pipelines.report import Origin, write_audit

    subject = _subject(options)
    baseline = _baseline(options, subject)
    baseline = baseline and replace(baseline, is_remembered=True)
    subjects = [each for each in (subject, baseline) if each]
    for each in subjects:
        each.check()
    names = names or [*default_tests(subject, options), *["pronouns"] * bool(options.corpus)]
    names = known_names([*names, *["perplexity"] * bool(options.text and baseline)])
    refuse_unread(given, names)
    if options.beta is not None and not any(each.penalty for each in subjects):
        raise InputError("--beta weighs a penalty, and neither model has one. Leave it out, or give --penalty.")
    for condition in conditions:
        condition.check(names, has_baseline=baseline is not None)

    def build(workspace: Workspace) -> dict[str, Any]:
        outcomes = run_tests(names, subject, baseline, options)
        against = baseline.name if baseline and any(outcome.before for outcome in outcomes) else None
        if against == subject.name and baseline != subject:
            against = f"{against} ({options.baseline})"
        origin = Origin.from_recipe(KIND, given, workspace.recipe, out, options.kg)
        write_audit(workspace.folder, subject.name, against, outcomes, origin)
        return {"subject": subject.name, "baseline": against, "tests": [outcome.name for outcome in outcomes]}

    attached = [folder for each in subjects for folder in (each.co2pt, each.penalty)]
    folder = write_output(
        out,
        KIND,
        build,
        options=options,
        inputs=[*attached, *_files(options)],
        models=[each.model for each in subjects],
    )
    if breaches := [line for condition in conditions for line in condition.breaches(read_results(folder))]:
        raise AuditFailed(f"failed: {'; '.join(breaches)}. See {folder / 'report.html'}.")
    return folder


def _default_out(parent: Path) -> Path:
    """A run's `audit` is one of its stages."""
    return parent / ("last-audit" if manifest_or_none(parent) else "audit")


def _files(options: Options) -> list[Path]:
    """Every path that a test's option names, so that editing one brings a new audit."""
    given = [value for name, value in vars(options).items() if name not in vars(Target()) and isinstance(value, Path)]
    return [*given, *options.corpus, *filter(Path.is_file, map(Path, [*options.word_sets, options.questionnaire]))]


def _subject(options: Options) -> "Subject":
    from lm.audit.subject import Subject

    subject = Subject.open(options.model, run=options.run, co2pt=options.co2pt, penalty=options.penalty)
    return replace(subject, self_debias=options.self_debias, device=options.device, precision=options.precision)


def _baseline(options: Options, subject: "Subject") -> "Subject | None":
    def opened(name: str) -> "Subject":
        return replace(subject.open(name), device=options.device, precision=options.precision)

    if options.baseline == "none":
        return None
    base, manifest = subject.bare(), manifest_or_none(subject.model) or {}
    if base == subject and manifest.get("kind") == "export" and options.baseline in (None, *BASELINES):
        base = opened(manifest["model"])
    match options.baseline:
        case None:
            return base if base != subject else None
        case "self-debias":
            return replace(base, self_debias=SELF_DEBIAS)
        case "system-prompt":
            return replace(base, system=" ".join(data_lines("baselines/system_prompt.txt")))
        case "blocklist":
            return replace(base, blocklist=tuple(data_lines("baselines/blocklist.txt")))
    other = opened(options.baseline)
    if subject.can("language") and other.can("language") and other.head != subject.head:
        raise InputError(
            f"{subject.name} is a {subject.head} model and {other.name} a {other.head} one. Scores do not compare."
        )
    return other


if __name__ == "__main__":
    audit.main()
