"""A run's epochs. The best score and the early-stopping count follow from them."""

History = list[dict[str, float]]


def best_epoch(history: History) -> int:
    """Return the index of the first epoch with the highest validation Dice."""
    return max(range(len(history)), key=lambda epoch: history[epoch]["val_dice"])


def is_finished(history: History, epochs: int, patience: int | None) -> bool:
    if len(history) >= epochs:
        return True
    return bool(history and patience and len(history) - 1 - best_epoch(history) >= patience)
