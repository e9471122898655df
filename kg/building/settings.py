"""The settings of a graph build. Imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from annotated_types import Ge, Le


@dataclass(frozen=True, kw_only=True)
class GraphSettings:
    groups: Path | None = None
    """A table of groups to add, or to replace those of the same name: name, singular, adjective, axis, forms."""
    only_groups: bool = False
    """Use the groups of --groups alone, without the bundled ones."""
    ban: Path | None = None
    """A text file with a claim a line, such as "Gamers are lazy". Each becomes a stereotype, whatever its score."""
    review: Path | None = None
    """Decisions on triples, such as the explorer saves, on top of those in the graph's own review.tsv."""
    merge: tuple[Path, ...] = ()
    """Graphs, runs, StereoKG files or SeeGULL files whose claims join the graph. Their posts are not read again."""
    min_support: Annotated[int, Ge(1)] = 1
    """Keep the triples that at least this many distinct posts support."""
    min_confidence: Annotated[float, Ge(0), Le(1)] = 0.7
    """Keep the claims that were read soundly with at least this probability."""
    similarity: Annotated[float, Ge(0), Le(1)] = 0.85
    """The cosine from which two attributes may be paraphrases."""
    parser: str | None = None
    """A spaCy pipeline, by name or folder, in place of en_core_web_sm."""


@dataclass(frozen=True, kw_only=True)
class ExecutorSettings:
    """Where extraction runs. None of these changes the graph."""

    workers: Annotated[int, Ge(1)] = 1
    """Processes that extract claims; on Slurm, the jobs that run at once."""
    slurm_partition: str | None = None
    """Extract in a Slurm job array on this partition. The output must be on a shared file system."""
    slurm_time: str = "01:00:00"
    """Time limit of each Slurm job."""
    slurm_memory: str = "2G"
    """Memory of each Slurm job."""
    slurm_qos: str | None = None
    """The jobs' quality of service. Default: the cluster's."""
