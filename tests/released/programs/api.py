import pandas as pd

from rainbow_search import RainbowEncoder, RankHotEncoder

sizes, orders = pd.DataFrame({"size": ["M", "S", "L"]}), {"size": ["S", "M", "L"]}
encoder = RainbowEncoder(orders).fit(sizes)
assert encoder.transform(sizes)["size"].tolist() == [1, 0, 2]
assert RankHotEncoder(orders).fit_transform(sizes).to_numpy().tolist() == [[1, 0], [0, 0], [1, 1]]
