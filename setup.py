# SPDX-License-Identifier: GPL-2.0
"""Builds the C part of the Python package, with libkbloom linked into it."""
import os
import shlex
import subprocess
import warnings
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


def inside(flag: str) -> str:
    """Turn -lNAME into that library's archive, so that the wheel does not need it installed."""
    if not flag.startswith("-l"):
        return flag
    compiler = shlex.split(os.environ.get("CC", "cc"))
    found = subprocess.check_output([*compiler, f"-print-file-name=lib{flag[2:]}.a"], text=True)
    if os.path.isabs(found):
        return found.strip()
    warnings.warn(f"there is no {found.strip()}, so the package will need the shared library")
    return flag


class BuildWithLibrary(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, fullname: str) -> str:
        # Python 3.15 would put the platform in the name, where older ones do not look.
        return os.path.join(*fullname.split(".")) + ".abi3.so"

    def build_extension(self, extension: Extension) -> None:
        out = os.path.abspath(self.build_temp)
        archive = os.path.join(out, "libkbloom.a")
        make = ["make", "-s", "--no-print-directory", "-C", "lib", f"OUT={out}"]
        if subprocess.call(["sh", "packaging/check-headers", "lib"]):
            raise SystemExit(1)
        subprocess.check_call([*make, f"-j{os.cpu_count()}", "static"])
        libraries = subprocess.check_output([*make, "print-libs"], text=True)
        extension.extra_objects = [archive]
        extension.depends = [archive, *glob("python/native/*.h")]
        extension.extra_link_args = [*map(inside, libraries.split()),
                                     "-Wl,--exclude-libs,ALL,--gc-sections"]
        super().build_extension(extension)


setup(
    # pyproject.toml has no form of this that both old and new releases of setuptools take.
    license="GPL-2.0-only AND BSD-2-Clause AND ISC AND MIT AND Unicode-DFS-2015",
    ext_modules=[
        Extension(
            "kbloom._native",
            sorted(glob("python/native/*.c")),
            include_dirs=["include"],
            define_macros=[("Py_LIMITED_API", "0x030A0000")],
            extra_compile_args=["-fvisibility=hidden", "-fno-plt"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildWithLibrary},
    options={
        "build": {"build_base": "build/python"},
        "bdist_wheel": {"py_limited_api": "cp310"},
    },
)
