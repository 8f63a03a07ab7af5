"""First-order training: stochastic gradient descent with Adam."""
