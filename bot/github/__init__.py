"""Reading GitHub for the policy, and carrying its actions out. Nothing else writes there."""
