"""Seeded inputs of other shapes than a table of scores: seeds, long answers, dates, tags and wide files."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

SEED = 3
TOPICS = ["billing", "delivery", "refund", "login", "pricing", "other"]


@dataclass(frozen=True)
class Shape(ABC):
    """The variants of a shape are configs that read the same files."""

    rows: int
    variant: str = "plain"
    configs: ClassVar[dict[str, dict[str, Any]]]

    def folder(self, cache: Path) -> Path:
        return cache / "data" / f"{type(self).__name__}-{self.rows}"

    def config(self, cache: Path) -> Path:
        return self.folder(cache) / f"{self.variant}.yaml"

    def file(self, cache: Path) -> Path:
        return self.folder(cache) / "cases.csv"

    def generate(self, cache: Path) -> None:
        import numpy as np

        self.folder(cache).mkdir(parents=True, exist_ok=True)
        self.write(self.file(cache), np.random.default_rng(SEED))
        for variant, config in self.configs.items():  # Last, so that they mark the data as whole.
            (self.folder(cache) / f"{variant}.yaml").write_text(json.dumps(config))

    @abstractmethod
    def write(self, file: Path, random: Any) -> None: ...


class Seeds(Shape):
    """Five models, each with a Parquet file of ten class scores for each of 50 seeds."""

    MODELS, SEEDS, CLASSES = 5, 50, 10
    configs: ClassVar = {
        "plain": {
            "defaults": {"scores": "p_{class}", "repeats": {"column": "seed", "kind": "retrained"}},
            "models": [{"name": f"model {k}", "file": f"model{k}-{{seed}}.parquet"} for k in range(MODELS)],
        }
    }

    def write(self, file: Path, random: Any) -> None:
        import numpy as np
        import pandas as pd
        from scipy import special

        truth = random.integers(self.CLASSES, size=self.rows)
        of_case = random.standard_normal((self.rows, self.CLASSES))
        for model, seed in np.ndindex(self.MODELS, self.SEEDS):
            logits = of_case + 0.5 * random.standard_normal(of_case.shape)
            logits[np.arange(self.rows), truth] += 3 + 0.02 * model
            scores = pd.DataFrame(special.softmax(2 * logits, axis=1)).add_prefix("p_")
            table = scores.assign(id=np.arange(self.rows), y_true=truth)
            table.to_parquet(file.with_name(f"model{model}-{seed}.parquet"))


class LongAnswers(Shape):
    """Replies of 20 kB, which name several topics before they settle on one."""

    configs: ClassVar = {
        variant: {"models": [{"name": "llm", "file": "cases.csv", "prediction": {"column": "reply", **how}}]}
        for variant, how in {"find": {"find": "last"}, "pattern": {"pattern": r"Answer: (\w+)"}}.items()
    }

    def write(self, file: Path, random: Any) -> None:
        import numpy as np
        import pandas as pd

        filler = "the customer’s message could be read in more than one way, so let me weigh it again."
        words, topics = np.array(20 * filler.split() + TOPICS), np.array(TOPICS)
        truth = random.choice(topics, self.rows)
        answers = np.where(random.random(self.rows) < 0.8, truth, random.choice(topics, self.rows))
        replies = [f"{' '.join(random.choice(words, 4000).tolist())}\nAnswer: {each}" for each in answers]
        pd.DataFrame({"y_true": truth, "reply": replies}).to_csv(file, index=False)


class Dated(Shape):
    """A year of a binary model's answers, each with its time to the second."""

    configs: ClassVar = {
        "plain": {"models": [{"name": "live", "file": "cases.csv"}]},
        "weekly": {
            "models": [{"name": "live", "file": "cases.csv", "truth": False}],
            "groups": [{"column": "ts", "every": "week"}],
        },
    }

    def write(self, file: Path, random: Any) -> None:
        import numpy as np
        import pyarrow as pa
        import pyarrow.csv

        truth = random.random(self.rows) < 0.1
        seconds = np.sort(random.integers(365 * 86_400, size=self.rows))
        columns = {
            "ts": np.datetime64("2026-01-01T00:00:00") + seconds,
            "y_true": truth.astype(np.int8),
            "y_pred": (truth ^ (random.random(self.rows) < 0.05)).astype(np.int8),
        }
        pyarrow.csv.write_csv(pa.table(columns), file, pyarrow.csv.WriteOptions(quoting_style="none"))


class Tagged(Shape):
    """Sentences of 15 tokens, a row for each token, with entities of four types. `rows` counts sentences."""

    TOKENS = 15
    configs: ClassVar = {
        "plain": {
            "task": "entities",
            "models": [{"name": "tagger", "file": "cases.csv", "sentence": "sentence"}],
        }
    }

    def write(self, file: Path, random: Any) -> None:
        import numpy as np
        import pandas as pd

        size, types = self.rows * self.TOKENS, np.array(["PER", "ORG", "LOC", "MISC"])
        kind, begins = random.choice(types, size), random.random(size) < 0.12
        truth = np.where(begins, "B-" + kind, "O")
        goes_on = np.flatnonzero(begins[:-1] & ~begins[1:] & (random.random(size - 1) < 0.4))
        truth[goes_on + 1] = "I-" + kind[goes_on]
        answers = np.where(random.random(size) < 0.03, random.permutation(truth), truth)
        columns = {"sentence": np.arange(size) // self.TOKENS, "y_true": truth, "y_pred": answers}
        pd.DataFrame(columns).to_csv(file, index=False)


class Wide(Shape):
    """A binary model's answers beside its 2,000 features."""

    configs: ClassVar = {"plain": {"models": [{"name": "model", "file": "cases.csv"}]}}

    def write(self, file: Path, random: Any) -> None:
        import pandas as pd

        table = pd.DataFrame(random.standard_normal((self.rows, 2000)).round(4)).add_prefix("feature_")
        truth = random.random(self.rows) < 0.3
        answers = truth ^ (random.random(self.rows) < 0.1)
        labels = pd.DataFrame({"y_true": truth, "y_pred": answers}).astype(int)
        table.join(labels).to_csv(file, index=False)
