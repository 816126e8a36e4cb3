"""Classifiers, their verdicts and selected sensors, laid out for a person to read."""

from collections import defaultdict
from statistics import mean

from eigenwatch.cli.printing.reports import print_cautions
from eigenwatch.cli.terminal import print_table, say
from eigenwatch.client import Json


def print_classifier(card: Json) -> None:
    status = "is live" if card["active"] else "is saved, but not live"
    say(f"Classifier {card['version']} of {card['monitor']} {status}.", "green")
    say(f"  Method      {card['chosen']}")
    say(f"  Trained on  {card['rows']:,} rows of {len(card['tags']):,} tags")
    say(f"  Wrong on    {card['error']:.1%} of held-out {card['held_out']}")
    print_cautions(card)
    say()
    rows = []
    for name, counts in zip(card["classes"], card["confusion"], strict=True):
        taken_for = dict(zip(card["classes"], counts, strict=True))
        right, other = taken_for.pop(name), max(taken_for, key=taken_for.__getitem__)
        mistake = f"{other} {taken_for[other] / sum(counts):.1%}" if taken_for[other] else "-"
        rows.append((name, f"{card['class_rows'][name]:,}", f"{right / sum(counts):.1%}", mistake))
    print_table(("Class", "Rows", "Right", "Most taken for"), rows)


def print_verdicts(verdicts: Json) -> None:
    confidences = defaultdict(list)
    for label, known, confidence in zip(
        verdicts["labels"], verdicts["known"], verdicts["confidence"], strict=True
    ):
        confidences[label if known else "(too few tags)" if label is None else "(unknown)", known].append(
            confidence
        )
    total = len(verdicts["labels"])
    say(f"Classified {total:,} rows with classifier {verdicts['version']} of {verdicts['monitor']}.")
    say()
    rows = (
        (name, f"{len(own):,}", f"{len(own) / total:.1%}", f"{mean(own):.0%}" if known else "-")
        for (name, known), own in sorted(confidences.items(), key=lambda group: -len(group[1]))
    )
    print_table(("Class", "Rows", "Share", "Mean confidence"), rows)
    print_cautions(verdicts)


def print_selection(selection: Json) -> None:
    better = "higher" if selection["higher_is_better"] else "lower"
    steps = enumerate(zip(selection["tags"], selection["values"], strict=True), start=1)
    rows = ((str(step), tag, f"{value:.5g}") for step, (tag, value) in steps)
    print_table(("Step", "Tag", f"{selection['criterion']} so far ({better} is better)"), rows)
    print_cautions(selection)


def print_diagnosis(diagnosis: Json) -> None:
    if diagnosis["known"]:
        say(f"Diagnosis: {diagnosis['fault']} ({diagnosis['confidence']:.0%}).", "bold yellow")
    else:
        say("Diagnosis: none of the known faults.", "bold yellow")
