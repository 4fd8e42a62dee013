"""`fix --pin-seed`: gives a test the same inputs in every run. That hides a flake, and cures nothing."""

from bot.fix.pinning.choosing import pin_seed

__all__ = ["pin_seed"]
