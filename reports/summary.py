"""The summary of a comparison, as a paper would head it."""

import pandas as pd

from .tables import MISSING, intervals

HEADINGS = {
    "design": "Design",
    "features": "Features",
    "classifier": "Classifier",
    "auc": "AUC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "log_loss": "Log loss",
    "vectors": "Vectors",
}


def printed_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """The scores under their headings, with the AUC's interval and its p."""
    table = summary.filter(list(HEADINGS)).dropna(axis=1, how="all").rename(columns=HEADINGS)
    after = list(table.columns).index("AUC") + 1
    table.insert(after, "95% interval", intervals(summary["auc_low"], summary["auc_high"]))
    table.insert(after + 1, "p", summary["p"])
    if "Vectors" in table:
        table["Vectors"] = [MISSING if pd.isna(count) else f"{count:.1f}" for count in table["Vectors"]]
    return table
