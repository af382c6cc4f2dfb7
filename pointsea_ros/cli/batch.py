"""What `complete` and `scene` share: going through files, or through a recording."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit, echo

from pointsea_ros.cli.options import check_file_output

if TYPE_CHECKING:
    from pointsea_ros.io.bags import Recording
    from pointsea_ros.pipeline.offline import Job
    from pointsea_ros.pipeline.survey import Survey


def recording_at(source: Path) -> "Recording | None":
    """None for a cloud file, or for a plain folder of them."""
    from pointsea_ros.io.files import FORMATS

    if source.is_file() and source.suffix.lower() in FORMATS:
        return None
    from pointsea_ros.io.sources import open_source

    return open_source(source)


def file_targets(source: Path, output: Path, overwrite: bool, also: str = "") -> dict[Path, Path]:
    """Each input's output, checked before any work is done. An output may `also` end in that."""
    from pointsea_ros.io.files import FORMATS, format_of

    if source.is_dir():
        paths = sorted(p for p in source.iterdir() if p.suffix.lower() in FORMATS and p.is_file())
        targets = {path: output / path.name for path in paths if not path.name.startswith(".")}
        if not targets:
            raise ValueError(f"{source} is no bag or data set, and has no cloud files")
    else:
        targets = {source: output / source.name if output.is_dir() else output}
    for path, target in targets.items():
        format_of(path)
        if not also or target.suffix.lower() != also:
            format_of(target)
        check_file_output(path, target, overwrite)
    return targets


def run_files(write: Callable[[Path, Path], list[str]], targets: dict[Path, Path]) -> None:
    """One bad file does not cost a folder's others."""
    failed = False
    for path, target in targets.items():
        try:
            lines = write(path, target)
        except (OSError, ValueError) as error:
            echo(f"error: {error}", err=True)
            failed = True
        else:
            echo("\n  ".join([f"{path} -> {target}", *lines]))
    raise Exit(failed)


def run_recording(job: "Job", recording: "Recording", plan: "Survey", output: Path) -> None:
    from rich.progress import track

    from pointsea_ros.pipeline.offline import run

    total, refused = recording.counts[plan.topic], 0
    for refusal in track(run(job, recording, plan, output), "Completing", total, transient=True):
        if refusal:
            echo(f"error: {refusal}", err=True)
            refused += 1
    echo(f"wrote {output}: {total - refused:,} of {total:,} messages of {plan.topic}")
    raise Exit(refused > 0)
