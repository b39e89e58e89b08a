"""Hadoop's mini cluster."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyspark

from peers.process import TOOLS, free_ports, run, serving

SPARK_JARS = Path(pyspark.__file__).parent / "jars"

# Hadoop's client would wait 400 ms to close each file.
PAIMON_OPTIONS = {
    "hadoop.dfs.client.block.write.locateFollowingBlock.initial.delay.ms": "5",
    "hadoop.dfs.client.block.write.locateFollowingBlock.retries": "14",
}


class Cluster:
    def __init__(self, folder: Path, port: int) -> None:
        self.url, self.conf = f"hdfs://127.0.0.1:{port}", folder
        setting = f"<property><name>fs.defaultFS</name><value>{self.url}</value></property>"
        (folder / "core-site.xml").write_text(f"<configuration>{setting}</configuration>")
        jars = [
            jar
            for name in ("hadoop-client", "slf4j-api", "commons-logging", "jcl")
            for jar in SPARK_JARS.glob(f"{name}*")
        ]
        class_path = os.pathsep.join(map(str, [folder, *jars, f"{TOOLS}/hadoop/*"]))
        self.java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", class_path]

    def shell(self, *arguments: str | Path) -> str:
        """Runs Hadoop's own client."""
        return run([*self.java, "org.apache.hadoop.fs.FsShell", "-fs", self.url, *arguments])


@contextmanager
def cluster(folder: Path) -> Iterator[Cluster]:
    [port] = free_ports(1)
    started = Cluster(folder, port)
    command = [*started.java, str(Path(__file__).with_name("Hdfs.java")), str(folder / "data"), str(port)]
    with serving(command, folder / "log", (folder / "data" / "ready").stat, cwd=folder):
        yield started
