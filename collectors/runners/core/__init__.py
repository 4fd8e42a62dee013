"""What all the runners' readers share."""
