"""lm-evaluation-harness with `--log_samples`. Each choice has a log-likelihood; other tasks give text."""

from cmreport.init.heads import KnownLayout, TableHead


def recognise(table: TableHead) -> KnownLayout | None:
    ids, first = table.column("doc_id"), table.column("filtered_resps.0")
    if not (ids and first):
        return None
    choices = [each for each in table.matching(r"filtered_resps\.\d+\.0") if each.is_numeric]
    is_choice = len(choices) > 1
    uneven = "Some questions have fewer choices, and so no score for the others. Keep one size with `where`."
    grade = table.column("acc", "exact_match")
    doubts = [uneven] * any(each.has_blanks for each in choices) + [
        f"This gives the log's acc, not its {each.name} of {each.numbers.mean():.1%}."
        for each in table.matching(r"acc_\w+")
        if grade and each.is_numeric and (each.numbers != grade.numbers).any()
    ]
    return KnownLayout(
        "lm-evaluation-harness",
        # `target` may be the right choice's text. Its number is then in the document.
        truths=[*table.matching("target"), *table.matching(r"doc\.[^.]+")],
        prediction=None if is_choice else first,
        class_scores=choices if is_choice else (),
        id=ids,
        grade=grade,
        keys={"score_type": "logit"} if is_choice else {},
        doubt=" ".join(doubts),
    )
