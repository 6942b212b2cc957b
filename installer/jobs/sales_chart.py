"""Draw a bar chart of what each customer has spent."""

import argparse
import csv
from collections import defaultdict

from matplotlib.figure import Figure

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sales", help="a CSV file with the columns customer and amount")
parser.add_argument("--title", default="Sales")
parser.add_argument("-o", "--output", default="chart.png", help="the picture to write")
options = parser.parse_args()

spent: dict[str, float] = defaultdict(float)
with open(options.sales, newline="", encoding="utf-8-sig") as file:
    for row in csv.DictReader(file):
        spent[row["customer"]] += float(row["amount"])

figure = Figure()
axes = figure.subplots()
axes.bar(list(spent), list(spent.values()))
axes.set_title(options.title)
figure.savefig(options.output)
