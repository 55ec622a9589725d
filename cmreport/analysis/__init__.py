"""Cases to Results. `assembly.py` calls the steps in this order.

1. `context.py`, `models/` and `metric_choice.py`: what metrics need, each model's answers, and the headline.
2. `slices/`, `gates/`, `comparing/` and `gaps.py`: where models fail, whether they pass, and how they differ.
3. `rows.py`, `repeats.py`, `examples/` and `plots.py`: the other tables of Results.
4. `notices.py` and `findings/`: what a reader should beware of, and what the tables show.
5. `conclusion/`: which model wins, and what page 1 leads with.
"""
