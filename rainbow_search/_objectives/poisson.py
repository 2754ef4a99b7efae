from rainbow_search._objectives._log_link import LogLink


class Poisson(LogLink):
    task = "poisson"
    default_metric = "neg_mean_poisson_deviance"
    power = 1.0
