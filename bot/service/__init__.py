"""`flakewarden serve`: the schedule, the live report and the webhooks."""
