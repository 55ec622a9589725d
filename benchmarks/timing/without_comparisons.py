"""cmreport as it would be if it compared no models, to show what comparing costs. Arguments: cmreport's."""

from cmreport.cli import main
from cmreport.cli.tuning import tune_process

if __name__ == "__main__":
    tune_process()
    from cmreport.analysis import assembly
    from cmreport.report.sections import SECTIONS

    assembly.comparison_rows = lambda matches: []
    del SECTIONS["comparison"]
    main()
