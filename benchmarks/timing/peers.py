"""The programs that cmreport is timed against, each in an environment of its own."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).parent.parent / "peers"


@dataclass(frozen=True)
class Peer:
    name: str
    script: str
    packages: tuple[str, ...]
    """The first is the peer itself."""

    def python(self, cache: Path) -> Path:
        return cache / "environments" / self.packages[0] / "bin" / "python"

    def install(self, cache: Path) -> None:
        """pip compiles the bytecode as it installs."""
        python = self.python(cache)
        folder = python.parent.parent
        if not (folder / "installed").exists():
            print(f"Installing {', '.join(self.packages)} in {folder}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            pip = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*pip, "install", *self.packages], check=True)
            (folder / "installed").touch()

    def version(self, cache: Path) -> str:
        program = f"from importlib.metadata import version; print(version({self.packages[0]!r}))"
        number = subprocess.check_output([self.python(cache), "-c", program], text=True).strip()
        return f"{self.packages[0]} {number}"


SCRIPT = Peer("the script", "sklearn_script.py", ("scikit-learn", "pandas", "matplotlib"))
CLASS_SCRIPT = Peer("scikit-learn", "sklearn_class_scores.py", SCRIPT.packages)
# Evidently 0.7 does not import with the newest pandas.
EVIDENTLY = Peer("Evidently", "evidently_preset.py", ("evidently", "pandas<3"))
PYCM = Peer("PyCM", "pycm_statistics.py", ("pycm", "pandas"))
SEQEVAL = Peer("seqeval", "seqeval_report.py", ("seqeval", "pandas"))
FAIRLEARN = Peer("Fairlearn", "fairlearn_groups.py", ("fairlearn", "pandas"))
