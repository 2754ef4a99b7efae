from rainbow_search._objectives._log_link import LogLink


class Tweedie(LogLink):
    task = "tweedie"
    default_metric = "neg_mean_tweedie_deviance"

    @property
    def power(self) -> float:
        return self.parameter or 1.5

    def detail(self) -> str:
        return f"power {self.power:g}"
