"""From a Parquet folder to a trained model, in Spark's local mode. It needs pyspark and Java."""

from pathlib import Path

from pyspark.ml import Pipeline
from pyspark.ml.classification import GBTClassifier
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession

from rainbow_search import RainbowSearch

spark = SparkSession.builder.master("local[2]").config("spark.sql.shuffle.partitions", 4).getOrCreate()
here = Path.cwd()

# A stand-in for your own folder: clicks that depend on the site, and on a long tail of adverts.
spark.sql("""
    SELECT *, int(rand(3) < 0.02 + pmod(hash(advert), 30) / 100 + pmod(hash(site), 10) / 100) AS clicked
    FROM (SELECT id % 10 AS day, rand(0) AS bid, concat('ad ', int(pow(20000, rand(1)))) AS advert,
                 concat('site ', int(200 * rand(2))) AS site FROM range(0, 250000, 1, 2))
""").write.mode("overwrite").parquet(f"{here}/clicks")

clicks = spark.read.parquet(f"{here}/clicks")
train, test = clicks.where("day < 9").drop("day"), clicks.where("day = 9").drop("day")

search = RainbowSearch(random_state=0)
search.fit_transform(train, "clicked").write.mode("overwrite").parquet(f"{here}/encoded")  # so that it is computed once
search.encoder_.save("encoder.json")
print(search.report_.verdict)

features = VectorAssembler(inputCols=search.get_feature_names_out().tolist(), outputCol="features")
trees = GBTClassifier(labelCol="clicked", maxIter=5, stepSize=0.3, maxDepth=3, maxBins=128)
model = Pipeline(stages=[features, trees]).fit(spark.read.parquet(f"{here}/encoded"))
auc = BinaryClassificationEvaluator(labelCol="clicked").evaluate(model.transform(search.transform(test)))
print(f"AUC on the last day: {auc:.3f}")
