"""Each workload takes a Bench and gives a Scorecard."""
