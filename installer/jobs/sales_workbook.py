"""Add a sheet of totals to a workbook whose first sheet has a name and an amount in each row."""

import argparse
from collections import defaultdict

import openpyxl  # type: ignore[import]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sales", help="the workbook to read, with headings in its first row")
parser.add_argument("-o", "--output", default="totals.xlsx", help="the workbook to write")
parser.add_argument("--at-least", type=float, default=0, help="leave out smaller totals")
options = parser.parse_args()

workbook = openpyxl.load_workbook(options.sales)
totals: dict[str, float] = defaultdict(float)
for name, amount in workbook.worksheets[0].iter_rows(min_row=2, max_col=2, values_only=True):
    if name is not None:
        totals[name] += amount or 0

sheet = workbook.create_sheet("Totals")
sheet.append(["name", "total"])
for name, total in sorted(totals.items()):
    if total >= options.at_least:
        sheet.append([name, total])
workbook.save(options.output)
