from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    packages=["torch_sim"],
    ext_modules=[
        CppExtension("torch_sim.runtime", ["runtime.cpp"], extra_compile_args=["-O1", "-g0"])
    ],
    cmdclass={"build_ext": BuildExtension.with_options(no_python_abi_suffix=True, use_ninja=False)},
)
