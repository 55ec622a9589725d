"""Run configs/nightly.yaml for each sample night, as a scheduler would have over two weeks."""

import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cmreport

ROOT = Path(__file__).resolve().parent.parent
FIRST_NIGHT = datetime(2026, 3, 1, 2, tzinfo=UTC)
INJECTED = "night-11"


def replay() -> None:
    out = ROOT / "reports" / "nightly"
    (out / "history.sqlite").unlink(missing_ok=True)
    nights = [path.stem for path in sorted((ROOT / "sample_data" / "nightly").glob("night-*.csv"))]
    for days, night in enumerate(nights):
        os.environ["SOURCE_DATE_EPOCH"] = str(int((FIRST_NIGHT + timedelta(days)).timestamp()))
        is_last = night == nights[-1]
        label = f"{night} (injected regression)" if night == INJECTED else night
        results = cmreport.run(
            ROOT / "configs" / "nightly.yaml",
            out=out if is_last else out / night,
            formats=None if is_last else ["json"],
            settings=[f"models.0.file=../sample_data/nightly/{night}.csv"],
            label=label,
            first_run=days == 0,
        )
        print(f"{label}: {'passed' if results.passed else 'BLOCKED'}")


if __name__ == "__main__":
    replay()
