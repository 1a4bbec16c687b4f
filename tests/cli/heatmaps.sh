# What a heatmap says of each cell, against the pairs themselves.

# wrong_cells PICTURE PAIRS: how many tooltips name a wrong count, and how many pairs no tooltip has.
wrong_cells() {
	python3 - "$@" <<-'END'
		import csv, re, sys
		from decimal import Decimal
		units = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
		def ns(text):
		    number, unit = text.split()
		    return int(Decimal(number) * units[unit])
		picture = open(sys.argv[1], encoding="utf-8").read()
		step = ns(re.search(r"in steps of ([^<]*)", picture)[1])
		pairs = [(int(row["start_ns"]), int(row["value"])) for row in csv.DictReader(open(sys.argv[2]))]
		wrong = named = 0
		for at, count, low, high in re.findall(r"<title>at (\S+) .*\n([\d,]+) of (.*) to (.*?)<", picture):
		    at, count, low, high = ns(at + " s"), int(count.replace(",", "")), ns(low), ns(high)
		    wrong += count != sum(at <= start < at + step and low <= value < high for start, value in pairs)
		    named += count
		print(wrong, sum(value > 0 for _, value in pairs) - named)
	END
}

test_each_tooltip_names_its_pairs_exactly() {
	for run in block:block sched:runq irq:softirq; do
		set -- delay -i "$DATA/${run%:*}.data" -r "${run#*:}"
		tracecat "$@" --heatmap=map.svg --pairs pairs.csv >/dev/null
		same "$(wrong_cells map.svg pairs.csv)" '0 0'
		tracecat "$@" --heatmap -o page.html
		same "$(wrong_cells page.html pairs.csv)" '0 0'
	done
}
