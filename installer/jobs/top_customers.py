"""Print the customers who spent most. Reads CSV with the columns customer and amount."""

import argparse
import csv
import sys
from collections import defaultdict

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--top", type=int, default=10)
parser.add_argument("--totals", action="store_true", help="print what each has spent")
options = parser.parse_args()

spent: dict[str, float] = defaultdict(float)
for row in csv.DictReader(sys.stdin):
    spent[row["customer"]] += float(row["amount"])

for customer in sorted(spent, key=lambda name: -spent[name])[: options.top]:
    print(f"{customer}: {spent[customer]:.2f}" if options.totals else customer)
