"""Small evaluations whose counts can be read off the test."""

import cmreport

STEADY = {"name": "steady", "metric": "accuracy", "no_significant_drop": 0}


def write_csv(path, header, rows):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return str(path)


def binary_rows(wrong=(), ids=range(60)):
    """Odd ids are positive, and the ids in `wrong` get the other answer."""
    return [(case, case % 2, case % 2 ^ (case in wrong)) for case in ids]


class Nights:
    """A folder with a history, in which each night overwrites the predictions of the one before."""

    def __init__(self, folder):
        self.folder = folder
        self.history = folder / "runs.sqlite"
        self.out = folder / "out"

    def config(self, against="last_passed", model=None, **keys):
        before = [{"name": "before", "from_history": {"model": "tonight", "run": against}}] if against else []
        tonight = {"name": "tonight", "file": str(self.folder / "tonight.csv"), **(model or {})}
        gates = {"gates": [STEADY]} if against else {}
        return {"history": str(self.history), "models": [*before, tonight], **gates, **keys}

    def run(self, rows=None, header="id,y_true,y_pred", label=None, first_run=False, record=True, **keys):
        write_csv(self.folder / "tonight.csv", header, binary_rows() if rows is None else rows)
        return cmreport.run(
            self.config(**keys),
            out=self.out,
            formats=["json"],
            label=label,
            first_run=first_run,
            record=record,
        )


def compared_with(results):
    return results.models[0]["run"]["number"]


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
