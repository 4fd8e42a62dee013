"""The second and third stages of judging: a platform's jobs in order, their outages and their implied passes."""
