"""What the integration tests, the scorecard and the benchmarks share."""
