from rainbow_search._objectives._log_link import LogLink


class Gamma(LogLink):
    task = "gamma"
    default_metric = "neg_mean_gamma_deviance"
    power = 2.0
