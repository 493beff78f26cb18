"""A new environment compiles only the files that no recent one has."""

from support.packages import make_wheel


def test_bytecode_is_shared_for_the_packages_that_stay_the_same(project, wheels):
    project.use_empty_cache()
    make_wheel(wheels, "same", "1")
    for version in "12":
        make_wheel(wheels, "lib", version)
        project.write(
            "t/test_a.py",
            f"""
            import inspect, lib, pytest, same, sys
            def test_it():
                assert lib.__version__ == "{version}"
                assert inspect.getfile(pytest.fixture.__code__).startswith(sys.prefix)
            """,
        )
        project.matrix({"packages": ["same", f"lib=={version}"]})
        assert (ran := project.run()).code == 0, ran
    for package, files in ("same", 1), ("lib", 2):
        compiled = list(project.cache.glob(f"bytecode/**/site-packages/{package}/__init__.*.pyc"))
        assert (len(compiled), len({each.stat().st_ino for each in compiled})) == (2, files)
