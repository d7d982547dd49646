"""The policy protocol, the paper's strategies and the baselines."""
