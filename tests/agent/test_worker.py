"""What a forked worker keeps from its parent."""


def test_a_fork_keeps_the_seed_and_the_temporary_files_of_its_import(project):
    project.write(
        "t/test_a.py",
        """
        import os, random, tempfile
        folder = tempfile.TemporaryDirectory()
        random.seed(1)
        def test_seed():
            assert random.random() == random.Random(1).random()
        def test_spoils():
            raise MemoryError
        def test_folder():
            assert os.path.isdir(folder.name)
        """,
    )
    project.matrix()
    assert list(project.run("--workers", "1").by_name("outcome").values()) == [
        "passed",
        "failed",
        "passed",
    ]
