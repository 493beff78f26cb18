from glob import glob

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

SOURCES = sorted(glob("csrc/**/*.cpp", recursive=True))
# Without the macro, ATen's headers declare every operator, which takes a third longer to compile.
FLAGS = ["-O1", "-g0", "-DAT_PER_OPERATOR_HEADERS"]

setup(
    packages=["torch_sim"],
    ext_modules=[CppExtension("torch_sim.runtime", SOURCES, extra_compile_args=FLAGS)],
    cmdclass={"build_ext": BuildExtension.with_options(no_python_abi_suffix=True, use_ninja=False)},
)
