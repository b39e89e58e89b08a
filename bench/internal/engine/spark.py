"""`TOOLS WAREHOUSE` answers as duckdb_peer.py does, from a local Spark on lakesql's embedded catalog."""

import json
import os
import sys
import time

from pyspark.sql import SparkSession


def start(tools: str, warehouse: str) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    catalog = "spark.sql.catalog.lakesql"
    return (
        SparkSession.builder.master("local[*]")
        .config(
            map={
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.memory": "2g",
                "spark.driver.extraClassPath": f"{tools}/jars/*",
                "spark.log.level": "ERROR",
                "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false",
                "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
                "spark.sql.defaultCatalog": "lakesql",
                "spark.sql.warehouse.dir": f"{warehouse}/spark",
                catalog: "org.apache.iceberg.spark.SparkCatalog",
                f"{catalog}.type": "jdbc",
                f"{catalog}.uri": f"jdbc:sqlite:{warehouse}/catalog.db",
                f"{catalog}.warehouse": warehouse,
                f"{catalog}.cache-enabled": "false",
            }
        )
        .getOrCreate()
    )


def main(tools: str, warehouse: str) -> None:
    # The JVM inherits standard output, so replies get a copy of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    spark = start(tools, warehouse)
    for line in sys.stdin:
        try:
            started = time.perf_counter_ns()
            rows = spark.sql(json.loads(line)).collect()
            elapsed = time.perf_counter_ns() - started
            reply = json.dumps({"rows": [[str(value) for value in row] for row in rows], "nanoseconds": elapsed})
        except Exception as error:  # Py4J and PySpark have no common one.
            reply = json.dumps({"error": str(error)})
        print(reply, file=replies, flush=True)
    spark.stop()


main(*sys.argv[1:])
