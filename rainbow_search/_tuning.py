"""The constants that were set by experiment, each with its reason."""

# Cross-fitting
CROSS_FIT_FOLDS = 10  # with fewer, training rows get visibly noisier positions than new rows will
RELIABLE_ROWS = 100  # from here on, one row's own target barely moves its level
RELIABLE_EVENTS = 10  # with a rare class, a single event decides a level of a hundred rows
FEWEST_RELIABLE_ROWS = 5  # for a level whose effect is mostly signal, if the scorer finds that this pays
ROUNDING_STEP = 0.15  # of the noise; a rare level's effect is known no better, and finer detail invites overfitting
SELF_COUNTED_ROWS = 10  # a tree reads a larger count as the level's name, so training rows must get the same one

# Wild targets. Reaches are multiples of the distance from the median within which nine values in ten lie.
WILD_REACH = 4.0  # nearly 7 standard deviations of a normal target, which prices and salaries seldom pass
STRAY_GAP = 4.0  # values this many times as far out as the next are no tail: they stand alone
WILD_SHARE = 0.1  # of the variance; a tail that adds less past that reach moves no order
FENCE_REACH = 2.0  # where wild values are pulled in to: still the most extreme, but no longer decisive
PEER_REACH = 4.0  # times the typical distance of a level's other rows: up to there, a far value is that level's signal

# Recipes
STRONGEST_PRIOR = 1000.0  # in rows; finite, so that shrinkage never erases an order
BACKFIT_SWEEPS = 4  # more no longer change the order
NUMBER_BINS = 24  # as good as adjusting for numbers with an out-of-fold model
OTHERS_SHARE = 0.3  # of the other columns' effects in a residual order: trees are poor at summing small terms
PAIR_PART_SHARE = 0.25  # an unseen combination follows its parts only faintly: that it is new tells a tree more
MOST_CLASS_DIMENSIONS = 16  # further classes share them, which bounds time and memory
RARE_CLASS_SHARE = 0.02  # rarer classes weigh no more in an order, since their effects are mostly noise
MOST_CONTEXT_FEATURES = 32  # bounds the time on wide tables
MOST_RANK_HOT_COLUMNS = 32  # further steps hold too few rows for a linear model to learn

# Spelling
FEWEST_SPELT_LEVELS = 12  # fewer have too little to borrow from each other
SURVEYED_LEVELS = 2_000  # enough to tell how a column is spelt, and whether that matters
MOST_SEPARATORS = 8  # an export splits a text once for each
LONGEST_PREFIX = 6  # longer ones mostly single out a level
SPELLING_AXES = 8  # more gained little, and each costs a column

# Sums of effects
FIRST_PENALTIES = (10.0, 40.0, 80.0)  # in rows, for levels, pairs and triples; tuning starts here
RIDGE_STEPS, RIDGE_TUNINGS = 15, 3  # more of either no longer changed the trees' loss
MOST_SUMMED_COLUMNS = 32  # of each kind, categorical and numeric; bounds time and memory
MOST_SUMS = 10  # one for each class; a few axes in their place lost much of the gain
MOST_TUNING_ROWS = 40_000  # enough for a few dozen penalties
SUM_GRID = 1 / 64  # of the noise; a smaller effect is left out of the encoder

# Scoring
MOST_SCORED_ROWS = 30_000  # enough to tell plans apart, in seconds
MOST_SCORED_CLASS_CELLS = 300_000  # a boosting round costs a tree per class
FEWEST_SCORED_ROWS = 6_000  # however many classes there are
LINEAR_PENALTIES = (3.0, 0.3, 30.0)  # one alone would favour one coding
FAIR_CAPPED_SHARE = 0.02  # of the rows: if a dense one-hot baseline loses the levels of more, it is no fair rival
SPARE_PARTS = 7  # a model that stops early holds back one part in this many

# What the search tries
SURE_SIGNAL = 4.0  # standard errors in a cheap screen; high, since many columns and pairs are screened
INTERACTION_SHARE = 0.1  # of the unexplained variance; a weaker interaction is not worth a column's only order
FEW_LEVELS = 32  # up to here one-hot is a rival, and a further order seldom adds anything
OWN_KEYS, SHARED_KEYS = 24, 8  # an Optuna sampler's cost grows with the number of keys
SCANNED_COLUMNS = 40  # screens look at the leading ones, which bounds the time on wide tables
MOST_SPELT_COLUMNS = 3  # each gets several axes

# Lazy tables
MOST_SAMPLED_ROWS = 200_000  # enough for the additive model to know every level of one row in 2,000
MOST_SAMPLED_CELLS = 10_000_000  # bounds the sample of a wide table
SAMPLED_GROUP_ROWS = 200  # larger groups are sampled in part, which leaves room for about a thousand
SAMPLED_COPIES = 10  # the same for rows that repeat
LEAST_CLASS_SHARE = 0.01  # of the sample, so that the scored rows hold a few hundred of a rare class
