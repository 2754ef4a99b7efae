from rainbow_search import theory

counts = theory.split_counts([2, 2])
assert (counts.rainbow.best, counts.rainbow.average, counts.one_hot.worst) == (1, 2, 3)
assert theory.splits_for_order([1, 1, 2, 2, 3, 3, 2, 2, 2]) == (3, 6)  # Rainbow, one-hot
print(theory.simulate([10, 10], random_state=0).rainbow.mean())
