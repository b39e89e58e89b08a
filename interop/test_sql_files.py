"""The expected values of the SQL test files marked `reference mysql` are those of a real MySQL."""

from peers.process import REPOSITORY, run


def test_plain_files_pass_on_mysql(mysql_port: int) -> None:
    command = ["go", "test", "-tags", "gms_pure_go", "./sqllogictest", "-v", "-count=1", "-run", "TestFiles"]
    output = run([*command, "-mysql", f"root@tcp(127.0.0.1:{mysql_port})/"], cwd=REPOSITORY)
    assert "--- PASS: TestFiles/" in output
